"""A table of calls against the reference fixture, compared with the same calls in `mcproof bench`."""

from pathlib import Path

from common import FIXTURE, MCPROOF, Measurements, format_duration, measure_median, print_table

ROUNDS = 3
TEST = """table: rows.csv
steps:
  - call: add
    arguments: {a: "${row.a}", b: "${row.b}"}
    expect: {result: {structuredContent: {sum: "${row.sum}"}}}
"""


def write_table(directory: Path, rows: int, offset: int = 0) -> str:
    """Writes the test and its table, and returns the name of the test. With an offset, every row fails."""
    (directory / "rows.csv").write_text("a,b,sum\n" + "".join(f"{a},7,{a + 7 + offset}\n" for a in range(rows)))
    (directory / "sums.yaml").write_text(TEST)
    return "sums.yaml"


def run(directory: Path) -> Measurements:
    tests, calls = {}, {}
    for rows in (10_000, 100_000):
        rounds = ROUNDS if rows == 10_000 else 1
        tests[rows] = measure_median(
            rounds, [MCPROOF, "test", write_table(directory, rows), "--", *FIXTURE], directory
        ).wall
        bench_command = [
            MCPROOF,
            "bench",
            "--tool",
            "add",
            "--arguments",
            '{"a": 5000, "b": 7}',
            f"-n{rows}",
            "--",
            *FIXTURE,
        ]
        calls[rows] = measure_median(rounds, bench_command, directory).wall
    header = ["Rows", "`mcproof test`", "The calls alone"]
    print_table(header, [[f"{rows:,}", format_duration(tests[rows]), format_duration(calls[rows])] for rows in tests])
    yield "tables/time", tests[10_000] / (2 * calls[10_000] + 1)
    yield "tables/growth", tests[100_000] / tests[10_000]
