"""What a switch costs while it is off."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean

from bench_provider import nanoseconds_a_request
from harness import SOURCE, Ratio, best_of, output_of, require

HERE = SOURCE / "bench/patching"
# Twice through the four places in a cache line, and across half a page.
LAYOUTS = [f"-fpatchable-function-entry={shift},{shift}" for shift in range(0, 8 * 272, 272)]


def compare_builds(program: Path, compiler: str, source: Path, *variants: list[str]) -> list[float]:
    """For each variant, the mean over the layouts of the least CPU time in 5 runs. The variants
    of one layout run back to back, so that they meet the same noise."""
    require(compiler)
    trials: list[Callable[[], float]] = []
    for layout in LAYOUTS:
        for variant in variants:
            built = program.with_suffix(f".{len(trials)}")
            flags = ["-O2", *variant, "-falign-functions=64", layout, f"-I{SOURCE}/include"]
            output_of([compiler, *flags, source, "-o", built])
            trials.append(partial(nanoseconds_a_request, built))
    times = best_of(5, *trials)
    return [mean(times[i :: len(variants)]) for i in range(len(variants))]


def switches_off(scratch: Path) -> Iterator[Ratio]:
    """Against a global flag that is marked unlikely: a loop of nothing but checks, since among real
    work the difference is below the noise. Against no check at all: the request loop of
    bench_provider, with two guarded log calls in each request.

    Where code and constants lie moves the request loop's time by more than the target allows, even
    with the same instructions. So each is built at -O2 in eight layouts, and the build without
    checks differs in the sites alone: it keeps the header's start-up code and that code's strings.
    The build with SDT_DISABLE has neither, so all its code lies elsewhere.
    """
    switches = ["-include", str(HERE / "as_switches.h")]
    no_checks = [*switches, "-DWITH_NO_CHECK"]
    for compiler in ("gcc", "clang"):
        compare = partial(compare_builds, scratch / compiler, compiler)
        ours, flag = compare(HERE / "checks.c", switches, [*switches, "-DWITH_FLAG"])
        yield Ratio(f"a switch that is off / if (flag) ({compiler})", ours, flag, "ns", "<=", 1)
        requests = SOURCE / "bench/provider/requests.c"
        ours, none, bare = compare(requests, switches, no_checks, [*switches, "-DSDT_DISABLE"])
        for baseline, peer in ("with none", none), ("built with SDT_DISABLE", bare):
            what = f"a request with two switches off / {baseline} ({compiler})"
            yield Ratio(what, ours, peer, "ns", "<=", 1.02)


BENCHMARKS = [switches_off]
