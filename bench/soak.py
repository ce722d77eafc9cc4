"""A million calls while servers are killed, run and evaluated by harness/examples/soak."""

import re
from pathlib import Path

from common import BenchmarkError, Measurements, capture_output, find_example


def run(_: Path) -> Measurements:
    output_text = capture_output([find_example("soak")], exit_codes=(0, 1))
    print(output_text.replace("\nFAILED", "\n\nFAILED"))
    if not (quarters := re.search(r"Resident MB[^|]*\| ([^|]+) \|", output_text)):
        raise BenchmarkError("the soak ended before it had measured anything")
    memory = [float(measurement) for measurement in quarters[1].split(", ")]
    yield "soak/faults", output_text.count("FAILED: ")
    yield "soak/growth", memory[3] - memory[1]
