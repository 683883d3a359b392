"""What <sdt/probe.h> costs a program that nobody traces."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

from harness import SOURCE, Ratio, best_of, output_of, require

# Where a loop falls in the cache lines moves its time by more than a marker does.
LAYOUTS = [f"-fpatchable-function-entry={shift},{shift}" for shift in (0, 16, 32, 48)]


def nanoseconds_a_request(program: Path) -> float:
    return float(output_of([program]).split()[0]) * 1e9


def markers_off(scratch: Path) -> Iterator[Ratio]:
    """A loop that parses a request and updates a hash table, with two markers in each request,
    against the same source with SDT_DISABLE.

    Each is built at -O2 in four layouts, with its functions moved by 0 to 48 bytes. A figure is
    the mean over the layouts of the least CPU time a request, from 5 runs of 300 passes.
    """
    for compiler in ("gcc", "clang"):
        require(compiler)
        programs: list[Path] = []
        for switch in ("-USDT_DISABLE", "-DSDT_DISABLE"):
            for layout in LAYOUTS:
                programs.append(scratch / f"{compiler}{len(programs)}")
                flags = ["-O2", switch, "-falign-functions=64", layout, f"-I{SOURCE}/include"]
                source = SOURCE / "bench/provider/requests.c"
                output_of([compiler, *flags, source, "-o", programs[-1]])
        times = best_of(5, *(partial(nanoseconds_a_request, program) for program in programs))
        marked, plain = mean(times[: len(LAYOUTS)]), mean(times[len(LAYOUTS) :])
        what = f"a request with two markers off / with none ({compiler})"
        yield Ratio(what, marked, plain, "ns", "<=", 1.02)


BENCHMARKS = [markers_off]
