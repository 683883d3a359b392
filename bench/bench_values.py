"""Values by name: the start on a large program beside gdb, and a field's cost beside bpftrace."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from pathlib import Path

from bench_hits import HERE, HITS, Question, bpftrace, build, compare, ours, typical
from harness import SOURCE, Command, Ratio, output_of, require, tool, usage_of

LEAST_DWARF_BYTES = 110_000_000
FIELD = ["-e", ":handle:entry", "--by", "req->user.name"]


def section_size(file: Path, name: str) -> int:
    rows = (line.split() for line in output_of(["size", "-A", file]).splitlines())
    return next(int(row[1]) for row in rows if row and row[0] == name)


def large_program(scratch: Path) -> Path:
    """Copies of one C++ unit, with the probed function in the last unit of all."""
    filler, own, program = scratch / "filler.o", scratch / "workload.o", scratch / "large"
    output_of(["g++", "-O2", "-g", "-c", SOURCE / "bench/values/filler.cpp", "-o", filler])
    output_of(["objcopy", "-w", "--localize-symbol=_Z11count_words*", filler])
    output_of(["gcc", "-O2", "-g", "-c", f"-I{SOURCE}/include", HERE / "workload.c", "-o", own])
    copies = LEAST_DWARF_BYTES // section_size(filler, ".debug_info") + 1
    output_of(["g++", "-pthread", *[filler] * copies, own, "-o", program])
    return program


def start(scratch: Path) -> Iterator[Ratio]:
    """Our whole run, with one hit, against gdb only setting the breakpoint. Best of 3."""
    require("g++", "gdb", root=True)
    program = large_program(scratch)
    size = section_size(program, ".debug_info") / 1e6
    trace: Command = [tool("sdt-trace"), *FIELD, "--", program, "requests", "1", "1"]
    gdb: Command = ["gdb", "-nx", "-batch", "-ex", "break handle", program]
    rounds = [(usage_of(trace), usage_of(gdb)) for _ in range(3)]
    mine, peer = (min((each[i] for each in rounds), key=attrgetter("seconds")) for i in (0, 1))
    what = f"a probe with a field, in {size:.0f} MB of .debug_info / gdb"
    yield Ratio(what, mine.seconds, peer.seconds, "s", "<=", 1 / 3)
    yield Ratio("its memory / gdb's", mine.peak_megabytes, peer.peak_megabytes, "MB", "<=", 1)


def field(scratch: Path) -> Iterator[Ratio]:
    require("bpftrace", "unshare", root=True)
    program = build(scratch / "workload", "-g")
    script = "uprobe:PROGRAM:handle { @[str(*(arg0 + 8))] = count(); }"
    question = Question("--by req->user.name", "requests", FIELD, script, hits=HITS // 4)
    kernel, peer = typical(
        partial(ours, program, "kernel", question), partial(bpftrace, program, question)
    )
    yield compare(f"{question.what}: kernel / bpftrace by offsets", kernel, peer, 1)


BENCHMARKS = [start, field]
