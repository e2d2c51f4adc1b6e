"""An HTML table as Markdown in which each value stays in its column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from turbohtml import Element

from skills_store.imports.html.lists import HEADINGS, integer

_MOST_COLUMNS = 1000  # that a browser lets one cell span
_BLOCKS = f"pre, table, li li, {HEADINGS}"  # what one line cannot hold


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    text: str
    is_heading: bool = False


_EMPTY = Cell("")
Row = list[Cell]


def table_as_markdown(table: Element, convert: Callable[[Element], str], grow: Callable[[int], None]) -> str:
    """The table as Markdown. `convert` does that for a cell, and `grow` is told what merged cells add."""
    for heading in table.select(f"th :is({HEADINGS})"):
        heading.tag = "div"
    captions = [convert(each) for each in _children(table, "caption")]
    rows = _grid(table, convert, grow)
    if not any(cell.text for row in rows for cell in row):
        return "\n\n".join(captions)
    heads = list(takewhile(_is_head, rows[:-1]))
    # Such a table is there for the layout, as the box around a note or a command is.
    is_frame = len(rows) == 1 or len(rows[0]) == 1 or (not heads and table.select_one(HEADINGS) is not None)
    if table.select_one(f":scope :is({_BLOCKS})") or (is_frame and any("\n" in it.text for row in rows for it in row)):
        body = _blocks(heads, rows[len(heads) :], is_frame, grow)
    else:
        body = _pipes(heads, rows[len(heads) :])
    return "\n\n".join(filter(None, [*captions, *body]))


def _children(parent: Element, *tags: str) -> list[Element]:
    return [each for each in parent.children if isinstance(each, Element) and each.tag in tags]


def _grid(table: Element, convert: Callable[[Element], str], grow: Callable[[int], None]) -> list[Row]:
    """The table's rows. A merged cell is in each row and column that it covers."""
    rows: list[dict[int, Cell]] = []
    starts = set()  # a column in which no cell starts has no width
    for group in (each for tag in ("thead", "tbody", "tfoot") for each in _children(table, tag)):
        lines = _children(group, "tr")
        slots: list[dict[int, Cell]] = [{} for _ in lines]
        for at, line in enumerate(lines):
            column = 0
            for element in _children(line, "td", "th"):
                while column in slots[at]:
                    column += 1
                starts.add(column)
                cell = Cell(convert(element), element.tag == "th" or group.tag == "thead")
                down = integer(element, "rowspan", 1)
                across = min(max(integer(element, "colspan", 1), 1), _MOST_COLUMNS)
                covered = slots[at : at + max(down, 1) if down else None]
                grow((len(covered) - 1) * (across + len(cell.text)))
                for row in covered:
                    row.update((each, cell) for each in range(column, column + across) if each not in row)
        rows += filter(None, slots)
    columns, grid = sorted(starts), []
    for row in rows:
        cells = [row.get(column, _EMPTY) for column in columns]
        if len(set(cells)) == 1:  # a banner across the table is said once
            cells[1:] = [_EMPTY] * (len(cells) - 1)
        grow(len(cells) + sum(len(each.text) for each in cells) - sum(len(each.text) for each in set(cells)))
        grid.append(cells)
    return grid


def _is_head(row: Row) -> bool:
    return all(cell.is_heading or not cell.text for cell in row) and any(cell.is_heading for cell in row)


def _labels(heads: list[Row]) -> list[str]:
    return [" / ".join(each.text for each in dict.fromkeys(column) if each.text) for column in zip(*heads, strict=True)]


def _pipes(heads: list[Row], rows: list[Row]) -> Iterator[str]:
    """A pipe table. Markdown needs a header, so the first row stands in for one."""
    lines = [*([_labels(heads)] if heads else []), *([cell.text for cell in row] for row in rows)]
    lines.insert(1, ["---"] * len(lines[0]))
    yield "\n".join(f"| {' | '.join(map(_on_one_line, line))} |" for line in lines)


def _on_one_line(text: str) -> str:
    return "<br>".join(filter(None, map(str.strip, text.split("\n")))).replace("|", "\\|")


def _blocks(heads: list[Row], rows: list[Row], is_frame: bool, grow: Callable[[int], None]) -> Iterator[str]:
    """Row after row, each value under its column's name. A table that only frames its text needs no names."""
    if is_frame or (not heads and all(row[0].is_heading for row in rows) and len(rows[0]) == 2):
        yield from (cell.text for row in (*heads, *rows) for cell in row)
        return
    names = _labels(heads) or [""] * len(rows[0])
    labels = [_label(name or f"Column {at}") for at, name in enumerate(names, 1)]
    for number, row in enumerate(rows):
        yield "---" if number else ""
        for label, cell in zip(labels, row, strict=True):
            if cell.text or not number:  # so that an empty column's name is shown too
                grow(len(label))
                is_phrase = "\n" not in label + cell.text and not cell.text.startswith(("#", "- ", "> "))
                yield (f"{label} {cell.text}" if is_phrase else f"{label}\n\n{cell.text}").rstrip()


def _label(name: str) -> str:
    return name if "\n" in name else f"**{name.removeprefix('**').removesuffix('**').rstrip(':')}:**"
