"""The time and memory that it takes to reject a hostile file. Each file is near the size limit of its type."""

from pathlib import Path

from common import FIXTURE, MCPROOF, Measurements, format_duration, measure_median, print_table
from tables import TEST

ALIASES = "".join(f"  v{level}: &v{level} [{f'*v{level - 1}, ' * 9}]\n" for level in range(1, 9))


def run(directory: Path) -> Measurements:
    rows_of_csv = "a,b,sum\n" + "1,2,3\n" * 190_000
    keys = "".join(f"  key{number}: 1\n" for number in range(100_000))
    hostile_files = {
        "An alias bomb": {"test.yaml": f"variables:\n  v0: &v0 [x]\n{ALIASES}"},
        "Deep nesting": {"test.yaml": "variables: {a: " + "[" * 1_000_000},
        "A duplicate after 100,000 keys": {"test.yaml": f"variables:\n{keys}  key0: 2\n"},
        "Over a million nodes": {"test.yaml": "variables: {a: [" + "1, " * 1_100_000 + "]}"},
        "A field of 17 MiB": {"test.yaml": "title: " + "x" * 17 * 2**20},
        "A ragged last row of CSV": {"test.yaml": TEST, "rows.csv": rows_of_csv + "1,2,3,4\n"},
        "An unterminated last row of CSV": {"test.yaml": TEST, "rows.csv": rows_of_csv + '1,2,"3\n'},
    }
    costs = {}
    for title, contents in hostile_files.items():
        for name, text in contents.items():
            (directory / name).write_text(text)
        costs[title] = measure_median(3, [MCPROOF, "test", "test.yaml", "--", *FIXTURE], directory, exit_codes=[2])
    rows = [
        [title, format_duration(cost.wall), format_duration(cost.cpu), f"{cost.megabytes:.0f} MB"]
        for title, cost in costs.items()
    ]
    print_table(["Rejected with exit code 2", "Wall", "CPU", "Memory"], rows)
    yield "files/time", max(cost.wall for cost in costs.values())
    yield "files/memory", max(cost.megabytes for cost in costs.values())
