"""What a switch costs while it is off, and a hit under the in-process engine."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean, median

from bench_provider import nanoseconds_a_request
from harness import SOURCE, Ratio, Unavailable, best_of, output_of, require, tool

HERE = SOURCE / "bench/patching"
BURSTS = 9
HITS = 100_000
NOBODY = 65534
# Twice through the four places in a cache line, and across half a page.
LAYOUTS = [f"-fpatchable-function-entry={shift},{shift}" for shift in range(0, 8 * 272, 272)]
QUESTIONS: dict[str, list[str]] = {"an event": [], "a count": ["--count"]}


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


def build_hits(program: Path, *flags: str) -> Path:
    includes = [f"-I{SOURCE}/include", f"-I{HERE}"]
    output_of(["gcc", "-O2", "-pthread", *includes, HERE / "hits.c", *flags, "-o", program])
    return program


def typical_burst(costs: str) -> float:
    return median(float(line) for line in costs.split())


def traced_cost(program: Path, engine: str, *flags: str, threads: int = 1) -> float:
    """Nanoseconds a hit under sdt-trace, which must have written or counted every one."""
    answer = program.with_suffix(".json")
    tracer: list[str | Path] = [tool("sdt-trace"), "--engine", engine, "--json", "-o", answer]
    costs = output_of([*tracer, *flags, "--", program, str(threads), str(BURSTS), str(HITS)])
    with answer.open() as lines:
        if "--count" in flags:
            seen = sum(json.loads(line).get("count", 0) for line in lines)
        else:
            seen = sum('"probe"' in line for line in lines)
    answer.unlink()
    if seen != threads * BURSTS * HITS:
        raise RuntimeError(f"the {engine} engine saw {seen} of {threads * BURSTS * HITS} hits")
    return typical_burst(costs)


def against_uprobes(scratch: Path) -> Iterator[Ratio]:
    """A marker with two integers in a bare loop, under sdt-trace's two engines: every hit as a JSON
    event with its time, and --count. None may be lost.

    A figure is the firing thread's CPU time a hit, loop included, in the median of 9 bursts of
    100,000; the less of two runs. The median leaves out the first touch of the buffers' pages.
    """
    require("gcc", root=True)
    program = build_hits(scratch / "hits")
    for (what, flags), target in zip(QUESTIONS.items(), (1 / 30, 1 / 100)):
        trials = [partial(traced_cost, program, each, *flags) for each in ("inprocess", "kernel")]
        ours, uprobe = best_of(2, *trials)
        yield Ratio(f"{what} in process / by a kernel uprobe", ours, uprobe, "ns", "<=", target)


@contextmanager
def without_lttng_leftovers() -> Iterator[None]:
    """LTTng's daemon and library make files in /dev/shm to wait on, and never remove them."""
    wait_files = partial(Path("/dev/shm").glob, "lttng-ust-wait-*")
    before = set(wait_files())
    try:
        yield
    finally:
        for path in set(wait_files()) - before:
            if path.stat().st_uid == (os.geteuid() or NOBODY):
                path.unlink()


@contextmanager
def lttng_session(home: Path) -> Iterator[list[str]]:
    """A session daemon of our own that records bench:hit. Yields the prefix of its commands."""
    # Root's daemon would be the whole machine's.
    as_user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    prefix = [*(as_user if os.geteuid() == 0 else []), "env", f"LTTNG_HOME={home}"]
    home.chmod(0o777)
    lttng = [*prefix, "lttng", "--no-sessiond"]
    with subprocess.Popen([*prefix, "lttng-sessiond", "--no-kernel", "--quiet"]) as daemon:
        try:
            while subprocess.run([*lttng, "list"], capture_output=True).returncode != 0:
                if daemon.poll() is not None:
                    raise Unavailable("needs lttng-sessiond to start")
                time.sleep(0.1)
            output_of([*lttng, "create", "bench", f"--output={home}/trace"])
            output_of([*lttng, "enable-channel", "-u", "--subbuf-size=4M", "--num-subbuf=4", "big"])
            output_of([*lttng, "enable-event", "-u", "--channel=big", "bench:hit"])
            output_of([*lttng, "start"])
            yield prefix
            if "discarded" in output_of([*lttng, "stop"]):
                raise RuntimeError("LTTng lost events")
        finally:
            daemon.terminate()


def against_lttng(scratch: Path) -> Iterator[Ratio]:
    """The same event as an LTTng-UST tracepoint, recorded to disk through buffers that lose none.
    Timed as against uprobes."""
    require("gcc", "lttng", "lttng-sessiond")
    marked = build_hits(scratch / "hits")
    peer = build_hits(scratch / "lttng_hits", "-DWITH_LTTNG", "-llttng-ust", "-ldl")
    with without_lttng_leftovers(), lttng_session(scratch) as prefix:
        ours, lttng = best_of(
            2,
            partial(traced_cost, marked, "inprocess"),
            lambda: typical_burst(output_of([*prefix, peer, "1", str(BURSTS), str(HITS)])),
        )
    yield Ratio("an event in process / by an LTTng-UST tracepoint", ours, lttng, "ns", "<=", 1 / 3)


def two_threads(scratch: Path) -> Iterator[Ratio]:
    """The same bursts from two threads at once, timed on the slower, against one thread."""
    require("gcc")
    program = build_hits(scratch / "hits")
    for what, flags in QUESTIONS.items():
        trials = [partial(traced_cost, program, "inprocess", *flags, threads=n) for n in (2, 1)]
        two, one = best_of(2, *trials)
        yield Ratio(f"{what} in process with two threads / with one", two, one, "ns", "<=", 1.2)


BENCHMARKS = [switches_off, against_uprobes, against_lttng, two_threads]
