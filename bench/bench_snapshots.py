"""The flight recorder: its cost to the target, to sdt-trace, and to whoever reads a snapshot."""

import json
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench_calls import IN_PROCESS, copy_of, uftrace
from bench_hits import build, compare, measure, recorded, typical
from harness import Command, Ratio, best_of, output_of, require, seconds_of, tool

CALLS = 10_000_000
RING_MEGABYTES = 16


def keeping(scratch: Path, probes: str) -> Command:
    last = ["--last", f"{RING_MEGABYTES}MB", "--record", str(scratch / "snapshot.sdt")]
    return [*IN_PROCESS, "-e", probes, "--show", "", *last]


def calls(scratch: Path) -> Iterator[Ratio]:
    """Ten million calls go round a ring of 16 MB, measured as under `hits`. Its last snapshot is then
    read, best of 3.
    """
    program = build(scratch / "workload")
    workload: Command = [program, "calls", "1", str(CALLS)]
    mine, peer = typical(
        partial(measure, [*keeping(scratch, "a.out:timed:*"), "--", *workload], lambda _: 0),
        partial(measure, [*uftrace(scratch, "-P", "timed"), *workload], lambda _: 0),
    )
    yield compare("a call in the ring / uftrace record -P", mine, peer, 1 / 4)
    snapshot = scratch / "snapshot.sdt"
    size = RING_MEGABYTES * 1e6 / (recorded(snapshot) / 2)
    yield Ratio("bytes of ring for a call / 16", size, 16, "", "<=", 1.01)
    for flags in ["--tree"], ["--timeline", str(scratch / "timeline.json")]:
        (seconds,) = best_of(
            3, partial(seconds_of, [tool("sdt-trace"), "--from", snapshot, *flags])
        )
        yield Ratio(
            f"snapshot to {flags[0]} / 100 MB a second",
            RING_MEGABYTES / seconds,
            100,
            "MB/s",
            ">=",
            1,
        )


def cpu_seconds_of(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


@contextmanager
def running(command: Command, ready: str) -> Iterator[int]:
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as child:
        try:
            assert child.stdout is not None
            if not any(ready in line.lower() for line in child.stdout):
                raise RuntimeError(f"{command[0]} failed")
            yield child.pid
        finally:
            child.send_signal(signal.SIGINT)
            child.communicate()


def redis(scratch: Path) -> Iterator[Ratio]:
    """GET and SET from 50 clients on a local socket, with all the server's functions in the ring.
    Five turns of attaching, a first load for the budget to act on, and a timed one; medians.
    """
    require("redis-server", "redis-benchmark")
    socket, answer = scratch / "socket", scratch / "answer"
    server = copy_of(Path("/usr/bin/redis-server"), scratch)

    def throughput() -> float:
        rows = output_of(
            ["redis-benchmark", "-s", socket, "-t", "get,set", "-n", "200000", "--csv"]
        )
        return statistics.mean(map(float, re.findall(r'^"[GS]ET","([0-9.]+)"', rows, re.M)))

    turns = []
    with running(
        [server, "--port", "0", "--unixsocket", socket, "--save", ""], "ready to accept"
    ) as pid:
        budget: Command = [
            "--budget",
            "5",
            "--and",
            "-e",
            "a.out:main:entry",
            "--trigger",
            "--json",
            "-o",
            answer,
            "-p",
            str(pid),
        ]
        for _ in range(5):
            untraced = throughput()
            with running([*keeping(scratch, "a.out::*"), *budget], "tracing") as tracer:
                throughput()
                began, used = time.perf_counter(), cpu_seconds_of(tracer)
                traced = throughput()
                share = (cpu_seconds_of(tracer) - used) / (time.perf_counter() - began)
            rates = [
                row["rate"]
                for row in map(json.loads, answer.read_text().splitlines())
                if row["type"] == "off"
            ]
            turns.append((traced, untraced, share, len(rates), min(rates, default=0)))
    traced, untraced, share, off, _ = (statistics.median(column) for column in zip(*turns))
    note = f"{off:.0f} probes off; the slowest of any turn had {min(turn[4] for turn in turns):,} hits a second"
    yield Ratio(
        "redis with --last and --budget 5 / untraced", traced, untraced, "/s", ">=", 0.9, note
    )
    yield Ratio("sdt-trace between snapshots / a core", share, 1, "", "<=", 0.01)


BENCHMARKS = [calls, redis]
