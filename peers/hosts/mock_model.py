"""A model API on loopback that makes a fixed series of tool calls, and keeps the results that the host sends back.

It implements the streaming forms of Anthropic's Messages API and OpenAI's Responses API. It also serves one web page.
"""

import json
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

PAGE = b"<!doctype html><title>Stock</title><link rel=icon href=data:,><h1>Shelf B12</h1><script>console.log('ready')</script>"

Event = dict[str, Any]


@dataclass
class ToolCall:
    server: str
    tool: str
    arguments: dict[str, Any]


class MockModel(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), ModelHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # The calls of one turn are requested together.
        self.turns: list[list[ToolCall]] = []
        self.results: dict[str, Any] = {}

    def get_next_calls(self) -> dict[str, ToolCall]:
        """The calls of the first turn that has no results, by id."""
        for turn_index, turn in enumerate(self.turns):
            calls = {f"call_{turn_index}_{index}": call for index, call in enumerate(turn)}
            if not calls.keys() <= self.results.keys():
                return calls
        return {}

    def build_anthropic_events(self, request: dict[str, Any]) -> list[Event]:
        for message in request["messages"]:
            for block in message["content"] if isinstance(message["content"], list) else []:
                if block["type"] == "tool_result":
                    self.results[block["tool_use_id"]] = [block.get("content"), block.get("is_error", False)]

        calls = self.get_next_calls() if request.get("tools") else {}
        blocks: list[tuple[Event, Event]] = [
            (
                {"type": "tool_use", "id": call_id, "name": f"mcp__{call.server}__{call.tool}", "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
            )
            for call_id, call in calls.items()
        ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Done"})]

        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{len(self.results)}", "type": "message", "role": "assistant", "content": []}
        events: list[Event] = [{"type": "message_start", "message": message | {"model": "mock", "usage": usage}}]
        for index, (block, delta) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
            events.append({"type": "content_block_stop", "index": index})
        stop = {"stop_reason": "tool_use" if calls else "end_turn"}
        return [*events, {"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]

    def build_openai_events(self, request: dict[str, Any]) -> list[Event]:
        for item in request["input"]:
            if item.get("type") == "function_call_output":
                self.results[item["call_id"]] = item["output"]

        items: list[Event] = [
            {
                "type": "function_call",
                "call_id": call_id,
                "namespace": f"mcp__{call.server}",
                "name": call.tool,
                "arguments": json.dumps(call.arguments),
            }
            for call_id, call in self.get_next_calls().items()
        ] or [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]}]

        response = {"id": f"resp_{len(self.results)}"}
        return [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": response},
        ]


class ModelHandler(BaseHTTPRequestHandler):
    server: MockModel

    def do_GET(self) -> None:
        self.send_body("text/html", PAGE)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/v1/responses"):
            events = self.server.build_openai_events(request)
        else:
            events = self.server.build_anthropic_events(request)
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self.send_body("text/event-stream", stream.encode())

    def send_body(self, media_type: str, body: bytes) -> None:
        self.send_response_only(HTTPStatus.OK)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
