"""A stdio server that answers from files, so that it costs little whatever their size.

Usage: data_server.py DIRECTORY [legacy|modern]. A method's result is in the file of its name, with `.` for `/`, or for one
tool in `tools.call.NAME`. A list has one page per line, and a cursor is a line's index.
"""

import json
import os
import sys

STATELESS = "2026-07-28"
REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
IDENTITY = {"name": "data", "version": "1"}
DIRECTORY = sys.argv[1]
ERAS = sys.argv[2:] or ["legacy", "modern"]
FILES: dict[str, list[bytes]] = {name: [] for name in os.listdir(DIRECTORY)}
LIST_FILES = {"tools": "tools.list", "resources": "resources.list", "prompts": "prompts.list"}
CAPABILITIES: dict[str, object] = {
    key: {} for key, name in {**LIST_FILES, "completions": "completion.complete"}.items() if name in FILES
}


def read_stored_result(name: str, cursor: object) -> bytes | int:
    if name not in FILES:
        return -32601
    if not FILES[name]:
        with open(os.path.join(DIRECTORY, name), "rb") as file:
            FILES[name] = [page.rstrip() for page in file]
    is_known = str(cursor).isdecimal() and int(str(cursor)) < len(FILES[name])
    return FILES[name][int(str(cursor))] if is_known else -32602


def compute_result(method: str, params: dict[str, object]) -> bytes | int:
    """Returns the result, or an error code."""
    if method == "initialize" and "legacy" in ERAS:
        revision = params.get("protocolVersion") if params.get("protocolVersion") in REVISIONS else REVISIONS[-1]
        return json.dumps({"protocolVersion": revision, "capabilities": CAPABILITIES, "serverInfo": IDENTITY}).encode()
    if method == "server/discover" and "modern" in ERAS:
        return json.dumps({"supportedVersions": [STATELESS], "capabilities": CAPABILITIES}).encode()
    if method == "ping":
        return b"{}"
    name = method.replace("/", ".")
    tool_file = f"{name}.{params.get('name')}"
    return read_stored_result(tool_file if tool_file in FILES else name, params.get("cursor", 0))


def build_response(line: bytes) -> list[bytes]:
    request = json.loads(line)
    if "id" not in request:
        return []
    method, params = request["method"], request.get("params", {})
    head, result = b'{"jsonrpc":"2.0","id":%b,' % json.dumps(request["id"]).encode(), compute_result(method, params)
    if isinstance(result, int):
        return [head, b'"error":{"code":%d,"message":"Not served"}}\n' % result]
    modern_fields = b""
    if "io.modelcontextprotocol/protocolVersion" in params.get("_meta", {}) and result != b"{}":
        modern_fields = b'"resultType":"complete",'
        if method.endswith(("list", "discover", "read")):
            modern_fields += b'"cacheScope":"public","ttlMs":%d,' % (0 if method.endswith("read") else 600_000)
    return [head, b'"result":{', modern_fields, result[1:], b"}\n"]


def main() -> None:
    for line in sys.stdin.buffer:
        try:
            parts = build_response(line)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            parts = [b'{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"Invalid request"}}\n']
        sys.stdout.buffer.writelines(parts)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
