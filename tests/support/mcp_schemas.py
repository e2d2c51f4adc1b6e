"""An MCP server with one tool for each schema in its argument, a JSON object. Each tool says its arguments back."""

import json
import sys


def settings(**schemas):
    return {"command": [sys.executable, __file__, json.dumps(schemas)]}


def result(method, parameters):
    if method == "initialize":
        about = {"name": "schemas", "version": "1"}
        return {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": each} for name, each in json.loads(sys.argv[1]).items()]}
    return {"content": [{"type": "text", "text": json.dumps(parameters["arguments"])}]}


if __name__ == "__main__":
    for asked in map(json.loads, sys.stdin):
        if "id" in asked:
            answer = {"jsonrpc": "2.0", "id": asked["id"], "result": result(asked["method"], asked.get("params"))}
            print(json.dumps(answer), flush=True)
