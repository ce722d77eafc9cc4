"""Runs a command beside a mock API on loopback that answers 401 to every request.

Usage: mock_api.py [--max-requests N] -- COMMAND...

`{api}` in the command is replaced by the API's URL. The exit code is that of the command, or 99 if the API
received more than --max-requests requests.
"""

import argparse
import json
import subprocess
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

EXIT_TOO_MANY_REQUESTS = 99
MAX_REQUEST_BODY_BYTES = 1 << 20
SOCKET_TIMEOUT_SECONDS = 10
RESPONSE_BODY = json.dumps({"status": 401, "code": "unauthorized", "message": "The API token is invalid."}).encode()

request_lines: list[str] = []


class UnauthorizedHandler(BaseHTTPRequestHandler):
    timeout = SOCKET_TIMEOUT_SECONDS

    def refuse_request(self) -> None:
        request_lines.append(self.requestline)

        # Closing a socket with unread data resets the connection, and the client would miss the status.
        body_length = int(self.headers.get("Content-Length", "0"))
        self.rfile.read(min(body_length, MAX_REQUEST_BODY_BYTES))

        self.send_response_only(HTTPStatus.UNAUTHORIZED)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(RESPONSE_BODY)))
        self.end_headers()
        self.wfile.write(RESPONSE_BODY)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = refuse_request


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-requests", type=int)
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()

    with ThreadingHTTPServer(("127.0.0.1", 0), UnauthorizedHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        api_url = f"http://127.0.0.1:{server.server_port}"
        exit_code = subprocess.call([word.replace("{api}", api_url) for word in arguments.command])
        server.shutdown()

    request_count = len(request_lines)
    if arguments.max_requests is not None and request_count > arguments.max_requests:
        print(f"The API received {request_count} requests; the limit is {arguments.max_requests}.", file=sys.stderr)
        return EXIT_TOO_MANY_REQUESTS
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
