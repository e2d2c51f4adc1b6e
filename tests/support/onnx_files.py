"""A real ONNX network that only looks each token up in a table, whose numbers are in a file beside it."""


def lookup_network(weights_file, rows, columns):
    """The field numbers are those of onnx.proto."""
    ids = _value("input_ids", 7, _field(2, "batch"), _field(2, "tokens"))
    output = _value("last_hidden_state", 1, _field(2, "batch"), _field(2, "tokens"), _field(1, columns))
    node = _field(1, "table") + _field(1, "input_ids") + _field(2, "last_hidden_state") + _field(4, "Gather")
    location = _field(13, _field(1, "location") + _field(2, weights_file)) + _field(14, 1)
    table = _field(1, rows) + _field(1, columns) + _field(2, 1) + _field(8, "table") + location
    graph = _field(1, node) + _field(2, "lookup") + _field(5, table) + _field(11, ids) + _field(12, output)
    return _field(1, 8) + _field(7, graph) + _field(8, _field(2, 13))


def _value(name, kind, *dimensions):
    shape = b"".join(_field(1, each) for each in dimensions)
    return _field(1, name) + _field(2, _field(1, _field(1, kind) + _field(2, shape)))


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    raw = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(raw)) + raw


def _varint(number):
    return bytes([number & 127 | 128]) + _varint(number >> 7) if number > 127 else bytes([number])
