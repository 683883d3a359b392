"""What a hit costs, in whole runs of one workload.

A cost is the firing thread's CPU time from its first hit to its last, divided by the hits. So it has
the loop and every first touch of a page in it. Of five runs, taken in turns with the peer's, the
median counts; the tracer's CPU time and the losses are that run's.
"""

import json
import re
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench_trace import isolated
from harness import SOURCE, Command, Ratio, output_of, require, seconds_of, tool, usage_of
from lttng_peer import lttng_session, without_lttng_leftovers

HERE = SOURCE / "bench/hits"
HITS = 1_000_000
ROUNDS = 5


@dataclass(frozen=True, order=True)
class Run:
    nanoseconds: float
    tracer_seconds: float
    lost: int


@dataclass(frozen=True)
class Question:
    what: str
    kind: str
    flags: list[str]
    script: str  # for bpftrace; PROGRAM stands for the workload's path
    target: float = 1 / 30  # in process
    hits: int = HITS


def on_marker(name: str, action: str) -> str:
    return f"usdt:PROGRAM:bench:{name} {{ {action} }}"


def timing(start: str, end: str) -> str:
    finish = "@took = hist(nsecs - @start[tid]); delete(@start[tid]);"
    return f"{start} {{ @start[tid] = nsecs; }} {end} /@start[tid]/ {{ {finish} }}"


HIT = ["-e", "bench:hit"]
EVENT = Question(
    "an event with two integers",
    "integers",
    [*HIT, "--record"],
    on_marker("hit", 'printf("%ld %ld\\n", arg0, arg1);'),
)
COUNT_BY = Question(
    "--count --by an integer",
    "integers",
    [*HIT, "--by", "arg2"],
    on_marker("hit", "@[arg1] = count();"),
)
QUESTIONS = [
    Question("--count", "integers", [*HIT, "--count"], on_marker("hit", "@ = count();"), 1 / 100),
    COUNT_BY,
    Question("--hist", "integers", [*HIT, "--hist", "arg1"], on_marker("hit", "@ = hist(arg0);")),
    EVENT,
    Question(
        "--count --by a string on the heap",
        "strings",
        ["-e", "bench:text", "--by", "arg2"],
        on_marker("text", "@[str(arg1)] = count();"),
        1,
    ),
    Question(
        "a timed pair of markers",
        "pairs",
        ["-e", "bench:start", "--latency", "done"],
        timing("usdt:PROGRAM:bench:start", "usdt:PROGRAM:bench:done"),
        1 / 10,
        HITS // 2,
    ),
    Question(
        "a pair matched by an integer",
        "pairs",
        ["-e", "bench:start", "--latency", "done", "--match", "arg1"],
        timing("usdt:PROGRAM:bench:start", "usdt:PROGRAM:bench:done").replace("tid", "arg0"),
        1 / 15,
        HITS // 2,
    ),
]
TIMED_CALL = Question(
    "a timed call",
    "calls",
    ["-e", ":timed:entry", "--latency", "return"],
    timing("uprobe:PROGRAM:timed", "uretprobe:PROGRAM:timed"),
    hits=HITS // 4,
)


def build(program: Path, *flags: str) -> Path:
    require("gcc")
    includes = [f"-I{SOURCE}/include", f"-I{HERE}"]
    output_of(["gcc", "-O2", "-pthread", *includes, HERE / "workload.c", *flags, "-o", program])
    return program


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: Command, count_lost: Callable[[str], int]) -> Run:
    """`count_lost` gets the command's messages."""
    before = children_seconds()
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    spent = children_seconds() - before
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {done.stderr}")
    cost, own_seconds = done.stdout.rpartition("workload ")[2].split()[:2]
    return Run(float(cost), spent - float(own_seconds), count_lost(done.stderr))


def counted(answer: str) -> int:
    rows = (json.loads(line) for line in answer.splitlines())
    return sum(row["count"] for row in rows if row["type"] in ("count", "hist"))


def recorded(recording: Path) -> int:
    return counted(output_of([tool("sdt-trace"), "--from", recording, "--count", "--json"]))


def ours(program: Path, engine: str, question: Question, threads: int = 1) -> Run:
    """What is missing from the answer counts as lost, whatever the tracer says."""
    answer = program.with_suffix(".answer")
    answer.unlink(missing_ok=True)
    records = question.flags[-1] == "--record"
    flags: Command = [*question.flags, *([] if records else ["--json", "-o"]), answer]
    workload: Command = [program, question.kind, str(threads), str(question.hits)]

    def count_lost(_messages: str) -> int:
        seen = recorded(answer) if records else counted(answer.read_text())
        return threads * question.hits - seen

    return measure([tool("sdt-trace"), "--engine", engine, *flags, "--", *workload], count_lost)


def bpftrace(program: Path, question: Question) -> Run:
    """It has a buffer of 64 MB a processor, so that it need lose no events."""
    answer = program.with_suffix(".peer")
    answer.unlink(missing_ok=True)
    script = question.script.replace("PROGRAM", str(program))
    workload = f"{program} {question.kind} 1 {question.hits}"
    buffer = ["env", "BPFTRACE_PERF_RB_PAGES=16384"] if "printf" in script else []

    def count_lost(messages: str) -> int:
        return sum(map(int, re.findall(r"Lost (\d+) events", messages + answer.read_text())))

    command = isolated("bpftrace", "-o", answer, "-e", script, "-c", workload)
    return measure([*buffer, *command], count_lost)


def untraced(program: Path, kind: str) -> Run:
    return measure([program, kind, "1", str(HITS)], lambda _messages: 0)


def typical(*trials: Callable[[], Run]) -> list[Run]:
    rounds = [[trial() for trial in trials] for _ in range(ROUNDS)]
    return [sorted(runs)[ROUNDS // 2] for runs in zip(*rounds)]


def compare(what: str, mine: Run, peer: Run, target: float) -> Ratio:
    note = (
        f"tracer's CPU {mine.tracer_seconds:.2f} / {max(peer.tracer_seconds, 0):.2f} s;"
        f" lost {mine.lost:,} / {peer.lost:,}"
    )
    return Ratio(what, mine.nanoseconds, peer.nanoseconds, "ns", "<=", target, note)


def against_bpftrace(scratch: Path) -> Iterator[Ratio]:
    require("bpftrace", "unshare", root=True)
    wide, narrow = build(scratch / "workload"), build(scratch / "one_byte", "-DONE_BYTE")
    cases = [(wide, each, each.what) for each in QUESTIONS]
    cases += [(narrow, each, f"{each.what}, one-byte marker") for each in (COUNT_BY, EVENT)]
    for program, question, what in cases:
        engines = (partial(ours, program, each, question) for each in ("inprocess", "kernel"))
        inprocess, kernel, peer = typical(*engines, partial(bpftrace, program, question))
        yield compare(f"{what}: in process / bpftrace", inprocess, peer, question.target)
        yield compare(f"{what}: kernel / bpftrace", kernel, peer, 1)
    kernel, peer = typical(
        partial(ours, wide, "kernel", TIMED_CALL), partial(bpftrace, wide, TIMED_CALL)
    )
    yield compare(f"{TIMED_CALL.what}: kernel / bpftrace", kernel, peer, 1)


def against_the_clock(scratch: Path) -> Iterator[Ratio]:
    """The peer is a loop of clock_gettime(CLOCK_MONOTONIC)."""
    program = build(scratch / "workload")
    event, clock = typical(
        partial(ours, program, "inprocess", EVENT), partial(untraced, program, "clock")
    )
    yield compare(f"{EVENT.what}: in process / a clock read", event, clock, 2)


def against_lttng(scratch: Path) -> Iterator[Ratio]:
    """The same event as an LTTng-UST tracepoint, recorded to disk through buffers that lose none."""
    require("lttng", "lttng-sessiond")
    marked = build(scratch / "workload")
    peer = build(scratch / "with_lttng", "-DWITH_LTTNG", "-llttng-ust", "-ldl")
    with without_lttng_leftovers(), lttng_session(scratch) as prefix:
        command: Command = [*prefix, peer, "integers", "1", str(HITS)]
        mine, theirs = typical(
            partial(ours, marked, "inprocess", EVENT), partial(measure, command, lambda _: 0)
        )
    what = f"{EVENT.what}: in process / LTTng-UST"
    yield Ratio(what, mine.nanoseconds, theirs.nanoseconds, "ns", "<=", 1 / 3)


def two_threads(scratch: Path) -> Iterator[Ratio]:
    """Both threads fire at once, and the slower is timed."""
    program = build(scratch / "workload")
    for question in QUESTIONS[0], COUNT_BY, EVENT:
        two, one = typical(*(partial(ours, program, "inprocess", question, n) for n in (2, 1)))
        yield compare(f"{question.what}: in process, two threads / one", two, one, 1.2)


def stacks(scratch: Path) -> Iterator[Ratio]:
    """Four stacks of about 20 frames, without frame pointers."""
    require(root=True)
    program = build(scratch / "workload")
    question = Question("--count --stack", "deep", [*HIT, "--count", "--stack"], "", 1 / 3)
    mine, kernel = typical(*(partial(ours, program, e, question) for e in ("inprocess", "kernel")))
    yield compare(f"{question.what}: in process / kernel", mine, kernel, question.target)


def leak_hunt(scratch: Path) -> Iterator[Ratio]:
    """One allocation in a hundred of a million stays open; one run.
    Memory is the peak of sdt-trace or the program."""
    program, answer = build(scratch / "workload"), scratch / "leaks.json"
    hunt = ["-e", "bench:take", "--latency", "give", "--match", "arg1", "--open", "--stack"]
    for engine in ("inprocess", "kernel"):
        require(root=engine == "kernel")
        trace: Command = [tool("sdt-trace"), "--engine", engine, *hunt, "--sum", "arg2", "--json"]
        usage = usage_of([*trace, "-o", answer, "--", program, "leak", "1", str(HITS)])
        note = f"in {usage.seconds:.1f} s and {usage.peak_megabytes:.0f} MB"
        found = counted(answer.read_text())
        yield Ratio(f"leaks found / made ({engine})", found, HITS // 100, "", ">=", 1, note)


def recordings(scratch: Path) -> Iterator[Ratio]:
    """100 million events at 10 million a second, and a tenth of that; one run of each."""
    program = build(scratch / "workload")
    small, large, hits = scratch / "small.sdt", scratch / "large.sdt", 100_000_000
    record: Command = [tool("sdt-trace"), "--engine", "inprocess", *HIT, "--record"]
    seconds_of([*record, small, "--", program, "integers", "1", str(hits // 10), "1e7"])
    start = time.perf_counter()
    command: Command = [*record, large, "--", program, "integers", "1", str(hits), "1e7"]
    run = measure(command, lambda _messages: 0)
    took = time.perf_counter() - start
    note = f"in {took:.1f} s; tracer's CPU {run.tracer_seconds:.1f} s"
    kept = recorded(large)
    yield Ratio("events recorded / fired, at 10 million a second", kept, hits, "", ">=", 1, note)
    yield Ratio("bytes of that recording / events", large.stat().st_size, kept, "", "<=", 12)
    long, short = (
        usage_of([tool("sdt-trace"), "--from", each, "--by", "arg2"]) for each in (large, small)
    )
    yield Ratio("--from with --count --by / recording it", long.seconds, took, "s", "<=", 1)
    what = "its memory / that of a tenth"
    yield Ratio(what, long.peak_megabytes, short.peak_megabytes, "MB", "<=", 1.1)


BENCHMARKS = [
    against_bpftrace,
    against_the_clock,
    against_lttng,
    two_threads,
    stacks,
    leak_hunt,
    recordings,
]
