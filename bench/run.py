"""Runs the benchmarks of every bench_*.py, or of those named, and prints a table.

A module lists its benchmarks in BENCHMARKS. Each takes a scratch directory and yields ratios.
"""

import importlib
import sys
import tempfile
from pathlib import Path

from harness import Ratio, Unavailable


def print_row(ratio: Ratio) -> None:
    figures = f"{ratio.ours:.4g} / {ratio.peer:.4g} {ratio.unit}"
    target = f"{ratio.bound} {ratio.target:.3g}"
    verdict = "met" if ratio.is_met else "MISSED"
    print(f"{ratio.what:<68} {figures:<24} {ratio.value:<9.3g} {target:<10} {verdict}", flush=True)
    if ratio.note:
        print(f"    {ratio.note}", flush=True)


def main(wanted: list[str]) -> int:
    modules = Path(__file__).parent.glob("bench_*.py")
    areas = sorted(path.stem.removeprefix("bench_") for path in modules)
    if not set(wanted) <= set(areas):
        print(f"no such benchmark; choose from: {' '.join(areas)}", file=sys.stderr)
        return 2
    print(f"{'':<68} {'ours / peer':<24} {'ratio':<9} target")
    for area in wanted or areas:
        for benchmark in importlib.import_module(f"bench_{area}").BENCHMARKS:
            with tempfile.TemporaryDirectory(prefix="sdt-bench-") as scratch:
                try:
                    for ratio in benchmark(Path(scratch)):
                        print_row(ratio)
                except Unavailable as reason:
                    print(f"{area}: {benchmark.__name__}: skipped, {reason}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
