"""sdt-trace's kernel engine beside bpftrace and perf, each running the same command."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from harness import (
    SOURCE,
    Command,
    Ratio,
    best_of,
    output_of,
    require,
    seconds_of,
    tool,
    usage_of,
)

PRINT = 'printf("%ld %ld\\n", arg0, arg1);'
MOUNT_TRACEFS = 'mount -t tracefs none /sys/kernel/tracing && exec "$@"'


def build(source: Path, scratch: Path) -> Path:
    require("cc", "bpftrace", "unshare", root=True)
    program = scratch / source.stem
    output_of(["cc", "-O2", "-I", SOURCE / "include", "-o", program, source])
    return program


def build_hits(scratch: Path) -> Path:
    return build(SOURCE / "bench" / "trace" / "hits.c", scratch)


def isolated(*command: str | Path) -> Command:
    """The peers need tracefs. Ours runs the same way, so that both pay for the mounts."""
    return ["unshare", "-m", "sh", "-c", MOUNT_TRACEFS, "sh", *command]


def ours(program: Path, hits: int, out: Path, *flags: str) -> Command:
    trace = tool("sdt-trace")
    return isolated(trace, "--engine", "kernel", "-o", out, *flags, "--", program, str(hits))


def bpftrace(program: Path, hits: int, out: Path, action: str, *flags: str) -> Command:
    script = f"usdt:{program}:bench:hit {{ {action} }}"
    return isolated("bpftrace", "-o", out, *flags, "-e", script, "-c", f"{program} {hits}")


def workload_figures(command: Command) -> tuple[float, float]:
    """The time of the first hit, and the nanoseconds a hit."""
    first_hit, cost = output_of(command).rpartition("workload ")[2].split()[:2]
    return float(first_hit), float(cost)


def cost_per_hit(command: Command) -> float:
    return workload_figures(command)[1]


def records(path: Path, kind: str) -> int:
    """How many JSON lines have this type; only bpftrace puts a space after the colon."""
    text = path.read_text()
    return sum(text.count(f'{{"type":{space}"{kind}"') for space in ("", " "))


def require_events(path: Path, wanted: int) -> None:
    if (found := records(path, "event")) != wanted:
        raise RuntimeError(f"sdt-trace wrote {found} events of {wanted}")


def start_up(scratch: Path) -> Iterator[Ratio]:
    """From the command line to the target's first hit, best of 5; and the peak resident memory."""
    program, out = build_hits(scratch), scratch / "out"
    commands = ours(program, 1, out, "--json"), bpftrace(program, 1, scratch / "peer", PRINT)

    def delay(command: Command) -> float:
        start = time.monotonic()
        return (workload_figures(command)[0] - start) * 1e3

    mine, theirs = best_of(5, lambda: delay(commands[0]), lambda: delay(commands[1]))
    require_events(out, 1)
    yield Ratio("sdt-trace: time to the first event / bpftrace", mine, theirs, "ms", "<=", 1 / 3)
    mine, theirs = (usage_of(command).peak_megabytes for command in commands)
    yield Ratio("sdt-trace: peak memory / bpftrace", mine, theirs, "MB", "<=", 1 / 3)


def hit_cost_beside_perf(scratch: Path) -> Iterator[Ratio]:
    """The target's own CPU time for each of 200,000 events, best of 3, beside `perf record` of both
    arguments on an event that sdt-attach defines."""
    require("perf")
    program, out, hits = build_hits(scratch), scratch / "out", 200_000
    group = f"sdt_bench_{os.getpid()}"
    attach = isolated(tool("sdt-attach"), "--group", group, program)
    record = ["perf", "record", "-q", "-N", "-e", f"{group}:hit", "-o", str(scratch / "perf.data")]
    output_of(attach)
    try:
        mine, theirs = best_of(
            3,
            lambda: cost_per_hit(ours(program, hits, out, "--json")),
            lambda: cost_per_hit(isolated(*record, "--", program, str(hits))),
        )
    finally:
        output_of([*attach, "--remove"])
    yield Ratio("sdt-trace: cost of an event to the target / perf", mine, theirs, "ns", "<=", 1)


def stream(scratch: Path) -> Iterator[Ratio]:
    """The whole run of 500,000 events to a JSON file, best of 3.

    Ours must lose none. bpftrace gets a buffer of 64 MB a processor, so that it need not either.
    """
    program, out, hits = build_hits(scratch), scratch / "out", 500_000
    peer = bpftrace(program, hits, scratch / "peer", PRINT, "-f", "json")

    # Emptying the last round's file would be timed too.
    def time_ours() -> float:
        out.unlink(missing_ok=True)
        seconds = seconds_of(ours(program, hits, out, "--json"))
        require_events(out, hits)
        return seconds

    def time_peer() -> float:
        (scratch / "peer").unlink(missing_ok=True)
        return seconds_of(["env", "BPFTRACE_PERF_RB_PAGES=16384", *peer])

    mine, theirs = best_of(3, time_ours, time_peer)
    written = records(scratch / "peer", "printf")
    what = f"sdt-trace: 500,000 events to JSON / bpftrace (wrote {written:,})"
    yield Ratio(what, mine, theirs, "s", "<=", 1 / 5)


def many_sites(scratch: Path) -> Iterator[Ratio]:
    """The whole run on one marker with 200 sites, each hit once. Ours best of 3; bpftrace once."""
    source, out = scratch / "sites.c", scratch / "out"
    sites = "".join(f"SDT_PROBE(bench, hit, {index}L, 0L);\n" for index in range(200))
    source.write_text(f"#include <sdt/probe.h>\nint main(void) {{\n{sites}}}\n")
    program = build(source, scratch)
    [mine] = best_of(3, lambda: seconds_of(ours(program, 1, out, "--json")))
    require_events(out, 200)
    theirs = seconds_of(bpftrace(program, 1, out, PRINT))
    yield Ratio("sdt-trace: whole run on 200 sites / bpftrace", mine, theirs, "s", "<=", 1 / 50)


BENCHMARKS = [start_up, hit_cost_beside_perf, stream, many_sites]
