"""Editions against the programs that they stand in for."""

import json
import os
import resource
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import BUILD, SOURCE, Command, Ratio, Unavailable, best_of, output_of, require
from harness import seconds_of, tool

WORKLOADS = SOURCE / "bench" / "editions"
GOOGLETEST = Path("/usr/src/googletest/googletest")
EDITION = tool("sdt-edition")
RUNTIME: Command = ["-I", SOURCE / "include", BUILD / "lib" / "libsdt.a"]
STRONG = "x86-64-v3"


def cpu_seconds(command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds_of(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def race(rounds: int, *programs: Path) -> list[float]:
    """The least CPU time of each program. All must print the same."""
    if len({output_of([program]) for program in programs}) != 1:
        raise RuntimeError("the programs disagree")
    return best_of(rounds, *(partial(cpu_seconds, [program]) for program in programs))


def make_twin(command: Command, calls: str, output: Path) -> Path:
    output_of([*command, "-Wl,--emit-relocs", "-o", output])
    output_of([EDITION, "twin", "--calls", calls, output, "-o", output])
    return output


def make_editions(command: Command, output: Path) -> int:
    """Builds the base and the strong edition, and returns the size of the patch."""
    output_of([EDITION, "build", "--march", f"x86-64,{STRONG}", "-o", output, "--", *command])
    return int(json.loads(output_of([EDITION, "list", output]))["editions"][1]["patch_size"])


def plain_twin(scratch: Path) -> Iterator[Ratio]:
    """A word counter at -O2, with and without -pg -mfentry; the best CPU time of 30 runs."""
    source, ordinary = WORKLOADS / "words.c", scratch / "ordinary"
    output_of(["gcc", "-O2", source, "-o", ordinary])
    output_of(["gcc", "-O2", "-pg", "-mfentry", "-c", source, "-o", scratch / "words.o"])
    twin = make_twin(["gcc", scratch / "words.o"], "__fentry__", scratch / "twin")
    ours, peer = race(30, twin, ordinary)
    yield Ratio("plain twin of -pg -mfentry / uninstrumented", ours, peer, "s", "<=", 1.03)


def swap(scratch: Path) -> Iterator[Ratio]:
    """10,000 sites, all run between changes: a swap against sdt_switch_set on as many switches.

    strace counts the memory system calls that ten more swaps add.
    """
    require("strace")
    command: Command = ["gcc", "-O1", WORKLOADS / "swaps.c", *RUNTIME]
    twin, switches = make_twin(command, "hook", scratch / "twin"), scratch / "switches"
    output_of([*command, "-DSWITCHES", "-o", switches])
    flips, swaps = best_of(
        5, lambda: float(output_of([switches, "10"])), lambda: float(output_of([twin, "1000"]))
    )
    yield Ratio("10,000 sites: one by one / one swap", flips * 1e6, swaps * 1e6, "us", ">=", 100)

    def mapping_calls(changes: int) -> int:
        output_of(["strace", "-e", "trace=%memory", "-o", scratch / "calls", twin, str(changes)])
        return len((scratch / "calls").read_text().splitlines())

    calls = mapping_calls(11) - mapping_calls(1)
    yield Ratio("system calls that map / swaps", calls, 10, "", "<=", 1)


def start_up_seconds(program: Path) -> float:
    """CPU time of one start, without the cost of Python's subprocess module."""
    usage = os.wait4(os.posix_spawn(program, [str(program), "exit"], os.environ), 0)[2]
    return float(usage.ru_utime + usage.ru_stime)


def applied_edition(scratch: Path) -> Iterator[Ratio]:
    """Small hot functions at -O3: the best CPU time of 400 runs (20 against target_clones), and the
    median of 2,000 starts."""
    command: Command = ["gcc", "-O3", WORKLOADS / "small_functions.c"]
    applied, native, clones = scratch / "applied", scratch / "native", scratch / "clones"
    make_editions(command, applied)
    output_of([EDITION, "apply", applied])
    if json.loads(output_of([EDITION, "list", applied]))["current"] != STRONG:
        raise Unavailable(f"needs a CPU for {STRONG}")
    output_of([*command, f"-march={STRONG}", "-o", native])
    output_of([*command, "-DCLONES", "-o", clones])
    ours, peer = race(400, applied, native)
    yield Ratio(f"applied edition / native -march={STRONG}", ours, peer, "s", "<=", 1.02)
    ours, cloned = race(20, applied, clones)
    yield Ratio("applied edition / target_clones", ours, cloned, "s", "<=", 1)

    starts = [(start_up_seconds(applied), start_up_seconds(native)) for _ in range(2000)]
    ours, peer = (statistics.median(column) * 1e6 for column in zip(*starts))
    yield Ratio("start-up: applied edition / ordinary binary", ours, peer, "us", "<=", 1.05)


def patch_size(scratch: Path) -> Iterator[Ratio]:
    """GoogleTest's library and main at -O2: the patch against a native build."""
    if not GOOGLETEST.exists():
        raise Unavailable(f"needs {GOOGLETEST}")
    sources = [GOOGLETEST / "src" / name for name in ("gtest-all.cc", "gtest_main.cc")]
    command: Command = ["g++", "-O2", "-I", GOOGLETEST, "-I", GOOGLETEST / "include", *sources]
    patch = make_editions(command, scratch / "editions")
    output_of([*command, f"-march={STRONG}", "-o", scratch / "native"])
    second = (scratch / "native").stat().st_size
    yield Ratio("patch / second binary (GoogleTest)", patch / 1e3, second / 1e3, "kB", "<=", 0.2)


BENCHMARKS = [plain_twin, swap, applied_edition, patch_size]
