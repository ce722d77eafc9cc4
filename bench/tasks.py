"""Start-up and `tasks/get` with few stored tasks and with many.

One real task is run, and its record is copied under new ids. The two stores alternate at every request.
"""

import os
import random
import statistics
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from client import TASKS, build_server_entry, connect_stdio, write_gateway_config
from common import FIXTURE, STATELESS, Measurements, format_duration, print_table

RUN = {"name": "run", "arguments": {"tool": "fixture:add", "parameters": {"a": 1, "b": 2}}}
SMALL_COUNT, LARGE_COUNT = 100, 100_000
ROUNDS = 15
POLLS = 200

# A gateway's command, and the ids of its tasks.
Store = tuple[list[str], list[str]]


def create_store(directory: Path, count: int) -> Store:
    command = [*write_gateway_config(directory, {"fixture": build_server_entry(FIXTURE)}), "serve", "--no-model"]
    with connect_stdio(command, STATELESS) as client:
        first: str = client.call("tools/call", RUN, TASKS)["taskId"]
        client.wait_for_task(first)
    original = next(directory.rglob(f"{first}.json"))
    record = original.read_text()
    copies = [f"{first.partition('-')[0]}-{uuid.uuid4().hex}" for _ in range(count - 1)]
    for task in copies:
        original.with_stem(task).write_text(record.replace(first, task))
    return command, [first, *copies]


def take_samples(stores: list[Store]) -> Iterator[tuple[str, int, float]]:
    """Yields the title of an operation, the number of stored tasks, and the seconds that it took."""
    with ExitStack() as exit_stack:
        gateways = []
        for command, tasks in stores:
            before = time.perf_counter()
            client = exit_stack.enter_context(connect_stdio(command, STATELESS))
            client.wait_for_task(random.choice(tasks))
            yield "From start to the first `tasks/get`", len(tasks), time.perf_counter() - before
            gateways.append((client, tasks))
        for client, tasks in gateways * POLLS:
            before = time.perf_counter()
            client.wait_for_task(random.choice(tasks))
            yield "`tasks/get`", len(tasks), time.perf_counter() - before
        for client, tasks in gateways:
            before = time.perf_counter()
            handle = client.call("tools/call", RUN, TASKS)
            yield "A gateway's first handle", len(tasks), time.perf_counter() - before
            client.wait_for_task(handle["taskId"])


def run(directory: Path) -> Measurements:
    samples: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    stores = [create_store(directory / str(count), count) for count in (SMALL_COUNT, LARGE_COUNT)]
    os.sync()
    for _ in range(ROUNDS):
        stores.reverse()
        for title, count, seconds in take_samples(stores):
            samples[title][count].append(seconds)
    medians = {
        title: [statistics.median(seconds_by_count[count]) for count in (SMALL_COUNT, LARGE_COUNT)]
        for title, seconds_by_count in samples.items()
    }
    rows = [
        [title, format_duration(few), format_duration(many), f"{many / few:.2f}"]
        for title, (few, many) in medians.items()
    ]
    print_table(["", f"{SMALL_COUNT} stored", f"{LARGE_COUNT:,} stored", "Ratio"], rows)
    few, many = medians["`tasks/get`"]
    yield "tasks/get", many / few
