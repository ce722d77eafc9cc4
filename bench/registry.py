"""A sync of 100,000 versions from a mock registry on loopback, and searches of the snapshot."""

import json
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from common import MCPROOF, Measurements, format_duration, measure_command, measure_median, print_table

VERSIONS = 100_000
CHANGED = 100
ROUNDS = 9
COMMON = ["search", "files", "database", "weather", "issues", "mail", "calendar", "browser", "cloud", "notes"]
WORDS = COMMON * 100 + [f"topic{number}" for number in range(5_000)]
# The first word of the last query matches every server.
QUERIES = ["topic77", "weather calendar", "server to search files in a cloud database"]


def build_row(number: int, versions_each: int) -> dict[str, Any]:
    """Returns a registry row of about 1 kB, with a package and its variables."""
    server, version = divmod(number, versions_each)
    words = random.Random(server).choices(WORDS, k=10)
    name, release = f"{words[0]}-server-{server}", f"1.{version}.0"
    variables = [{"name": word.upper(), "description": " ".join(words), "isSecret": True} for word in words[:3]]
    package = {"registryType": "npm", "identifier": name, "version": release, "transport": {"type": "stdio"}}
    official = {"status": "active", "publishedAt": "2026-01-01T00:00:00Z", "isLatest": version == versions_each - 1}
    return {
        "server": {
            "name": f"com.example.owner{server}/{name}",
            "description": " ".join(words)[:100],
            "version": release,
            "repository": {"url": f"https://example.com/owner{server}/{name}", "source": "example"},
            "packages": [{**package, "environmentVariables": variables}],
        },
        "_meta": {"io.modelcontextprotocol.registry/official": official},
    }


@contextmanager
def serve_mock_registry(versions: int, versions_each: int) -> Iterator[str]:
    """Serves a registry, and yields its URL."""

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query = parse_qs(urlsplit(self.path).query)
            first = int(query.get("cursor", ["0"])[0])
            total = CHANGED if "updated_since" in query else versions
            end = min(first + int(query["limit"][0]), total)
            rows = [build_row(number, versions_each) for number in range(first, end)]
            page = {"servers": rows, "metadata": {"nextCursor": str(end) if end < total else ""}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(page).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def run(directory: Path) -> Measurements:
    rows, peaks, searches = [], [], []
    for versions_each in (10, 1):
        state = directory / str(versions_each)
        command = [MCPROOF, "gateway", "registry", "--state-dir", str(state)]
        with serve_mock_registry(VERSIONS, versions_each) as url:
            syncs = [measure_command([*command, "sync", "--url", url], directory) for _ in range(2)]
        peaks += [sync.megabytes for sync in syncs]
        searches.append(max(measure_median(ROUNDS, [*command, "search", query], directory).wall for query in QUERIES))
        size = (state / "registry/snapshot").stat().st_size / 1e6
        costs = [f"{format_duration(sync.wall)}, {sync.megabytes:.0f} MB" for sync in syncs]
        rows.append([f"{VERSIONS // versions_each:,}", f"{size:.0f} MB", *costs, format_duration(searches[-1])])
    print_table(["Servers", "Snapshot", "First sync", "Refresh", "Slowest query"], rows)
    yield "registry/memory", max(peaks)
    yield "registry/search", max(searches) * 1e3
