import json

import pytest
from jsonschema import Draft202012Validator

from tests.support import mcp_schemas
from tests.support.model_wire import schema_faults

TEXT = {"type": "string"}


def holding(required=(), **more):
    return {"type": "object", "properties": more, "required": list(required)}


async def offered(channel, schema):
    ops = channel(mcp={"ops": mcp_schemas.settings(find=schema)})
    [spec] = (await ops.offer()).specs
    assert list(schema_faults(spec.parameters)) == []
    Draft202012Validator.check_schema(spec.parameters)
    return ops, spec.parameters


async def test_names_that_a_provider_refuses_are_changed_for_the_model_and_not_for_the_card_or_the_server(channel):
    rows = {"type": "array", "items": holding(**{"@id": TEXT})}
    theirs = {"$filter": TEXT, "_filter": TEXT, "ids[]": rows, "n" * 70: TEXT}
    ops, schema = await offered(channel, holding(["$filter"], **theirs))
    arguments = dict(zip(schema["properties"], ["a", "b", [{"_id": "c"}], "d"], strict=True))

    sent = {"$filter": "a", "_filter": "b", "ids[]": [{"@id": "c"}], "n" * 70: "d"}
    assert json.loads((await ops.run("ops_find", **arguments)).text) == sent
    assert (await ops.prepare("ops_find", **arguments)).shown == f"ops_find {json.dumps(sent)}"
    assert "required" in (await ops.prepare("ops_find")).message


@pytest.mark.parametrize("top", [{"type": "object"}, {}], ids=["typed", "untyped"])
@pytest.mark.parametrize(
    ("key", "required"), [("anyOf", ["kind"]), ("oneOf", ["kind"]), ("allOf", ["kind", "id", "name"])]
)
async def test_arguments_in_branches_at_the_top_are_offered(channel, top, key, required):
    by_id, by_name = holding(["kind", "id"], kind=TEXT, id=TEXT), holding(["kind", "name"], kind=TEXT, name=TEXT)
    _, schema = await offered(channel, top | {key: [by_id, {"$ref": "#/$defs/named"}], "$defs": {"named": by_name}})

    assert (list(schema["properties"]), schema["required"]) == (["kind", "id", "name"], required)


async def test_what_an_older_draft_or_a_careless_server_gets_wrong_is_dropped(channel):
    careless = holding(
        tags={"type": "array"},
        pair={"type": "array", "items": [TEXT, TEXT]},
        size={"type": "int", "required": True, "minimum": 0, "exclusiveMinimum": True},
        owner={"$ref": "https://example.com/user.json", "description": "Who."},
        parent={"$ref": "#/properties/tags"},
    )
    _, schema = await offered(channel, careless)

    assert schema["properties"] == {
        "tags": {"type": "array", "items": {}},
        "pair": {"type": "array", "items": {}},
        "size": {"minimum": 0},
        "owner": {"description": "Who."},
        "parent": {"$ref": "#/properties/tags"},
    }
