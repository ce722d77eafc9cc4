"""Recall and speed of `find`, as gateway/examples/search_bench.rs measures them."""

import os
import re
from pathlib import Path

from common import BenchmarkError, Measurements, capture_output, find_example, format_duration, print_table

TIME = r"([\d.]+[nµm]?s)"
UNITS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0}
RECALL = r" +\w+ +recall@1 ([\d.]+), recall@5 ([\d.]+)\n"


def parse_seconds(text: str) -> float:
    unit = text.lstrip("0123456789.")
    return float(text.removesuffix(unit)) * UNITS[unit]


def run(_: Path) -> Measurements:
    if not os.environ.get("MCPROOF_REFERENCE_DATA"):
        raise BenchmarkError("set MCPROOF_REFERENCE_DATA to the directory of the queries; see docs/performance.md")
    output_text = capture_output([find_example("search_bench")])

    sets = re.findall(rf"(\S+): (\d+) tools, (\d+) queries\n{RECALL}{RECALL}", output_text)
    rows = [[*fields[:3], " / ".join(fields[3:5]), " / ".join(fields[5:])] for fields in sets]
    print_table(["Recall@1 / recall@5", "Tools", "Queries", "Lexical", "Hybrid"], rows)
    for name, *_rest, recall_at_1, recall_at_5 in sets:
        yield from [(f"search/{name}@1", float(recall_at_1)), (f"search/{name}@5", float(recall_at_5))]

    embeddings = {cache: times for cache, *times in re.findall(rf"(\w+) cache: {TIME}, {TIME}", output_text)}
    rows = [
        [f"Cache {cache}", *(format_duration(parse_seconds(time)) for time in times)]
        for cache, times in embeddings.items()
    ]
    print_table(["Loading the model and embedding 500 tools", "Wall", "CPU"], rows)
    yield "search/embed", parse_seconds(embeddings["empty"][0])

    pattern = rf"(\w+) +median {TIME}, p99 {TIME}, most {TIME}; the first, which indexes, {TIME}"
    queries = {ranking: times for ranking, *times in re.findall(pattern, output_text)}
    rows = [
        [ranking.title(), *(format_duration(parse_seconds(time)) for time in times)]
        for ranking, times in queries.items()
    ]
    print_table(["CPU of a query over 10,000 tools", "Median", "p99", "Most", "The first, which indexes"], rows)
    yield "search/query", parse_seconds(queries["hybrid"][1]) * 1e3
