"""Functions in process: their cost and reach beside uftrace, and attaching beside gdb."""

import json
import re
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench_hits import HITS, TIMED_CALL, Question, Run, build, compare, measure, ours, typical
from harness import SOURCE, Command, Ratio, Unavailable, best_of, output_of, require
from harness import seconds_of, tool

PYTHON = Path("/usr/bin/python3.11")
LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")
PROGRAMS = [
    PYTHON,
    Path("/usr/lib/postgresql/15/bin/postgres"),
    Path("/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus"),
]
ENTRY = ["-e", ":timed:entry(id:int64)"]
IN_PROCESS: Command = [tool("sdt-trace"), "--engine", "inprocess", "--max-probes", "1000000"]


def uftrace(scratch: Path, *flags: str) -> Command:
    require("uftrace")
    return ["uftrace", "record", "--no-libcall", "--no-event", "-d", scratch / "data", *flags]


def against_uftrace(scratch: Path) -> Iterator[Ratio]:
    """A million calls of a small function, measured as under `hits`. uftrace records the times of
    both ends; for the second row ours also has the argument and the result, and uftrace's does not.
    """
    program = build(scratch / "workload")
    command: Command = [*uftrace(scratch, "-P", "timed"), program, "calls", "1", str(HITS)]
    both_ends = [*ENTRY, "-e", ":timed:return(retval:int64)", "--record"]

    def recorded() -> Run:
        run = ours(program, "inprocess", Question("", "calls", both_ends, ""))
        return replace(run, lost=run.lost + HITS)

    timed, with_values, peer = typical(
        partial(ours, program, "inprocess", replace(TIMED_CALL, hits=HITS)),
        recorded,
        partial(measure, command, lambda _messages: 0),
    )
    yield compare("a timed call / uftrace record -P", timed, peer, 1 / 4)
    yield compare("a call recorded with its values / the same", with_values, peer, 1 / 3)


def against_the_kernel(scratch: Path) -> Iterator[Ratio]:
    require(root=True)
    program = build(scratch / "workload")
    for question in (
        Question("a counted call", "calls", [*ENTRY, "--count"], "", 1 / 100),
        Question(
            "an event with a heap string", "strings", ["-e", "bench:text", "--record"], "", 1 / 4
        ),
    ):
        trials = (partial(ours, program, engine, question) for engine in ("inprocess", "kernel"))
        mine, kernel = typical(*trials)
        yield compare(f"{question.what}: in process / kernel", mine, kernel, question.target)


def copy_of(path: Path, scratch: Path) -> Path:
    if not path.exists():
        raise Unavailable(f"needs {path}")
    return Path(shutil.copy(path, scratch))


def patched_functions(module: Path, command: Command, scratch: Path) -> tuple[int, int]:
    """Those with an entry and every exit patched, and all that the module has."""
    probes = ["-e", f"{module.name}::*"]
    listed = json.loads(output_of([tool("sdt-list"), *probes, module]))["files"][0]["probes"]
    answer = scratch / "answer"
    trace: Command = [*IN_PROCESS, *probes, "--count", "--json", "-o", answer, "--", *command]
    output_of(["env", f"LD_LIBRARY_PATH={scratch}", *trace])
    rows = map(json.loads, answer.read_text().splitlines())
    skipped = {
        row["probe"].partition(":")[2].rpartition(":")[0]
        for row in rows
        if row["type"] == "skipped"
    }
    functions = {probe["function"] for probe in listed}
    skipped |= {probe["function"] for probe in listed if probe["problem"] is not None}
    return len(functions - skipped), len(functions)


def share_of_uftrace(pattern: str, command: Command, scratch: Path) -> str:
    record: Command = [*uftrace(scratch, "-v", "--force", "-P", pattern), *command]
    done = subprocess.run(
        ["env", f"LD_LIBRARY_PATH={scratch}", *record], capture_output=True, text=True
    )
    figures = re.search(r"total: +(\d+)\n.*patched: +(\d+)", done.stdout + done.stderr)
    return f"uftrace: {figures[2]} of {figures[1]}" if figures else "uftrace: none"


def reach(scratch: Path) -> Iterator[Ratio]:
    """Each tool counts the functions that it knows of. uftrace patches only entries."""
    cases: list[tuple[Path, str, Command]] = [
        (copy, ".", [copy, "--version"]) for copy in (copy_of(each, scratch) for each in PROGRAMS)
    ]
    cases.append(
        (copy_of(LIBC, scratch), f".@{LIBC.name}", [build(scratch / "workload"), "calls", "1", "1"])
    )
    for module, pattern, command in cases:
        patched, known = patched_functions(module, command, scratch)
        peer = share_of_uftrace(pattern, command, scratch)
        yield Ratio(f"functions of {module.name} patched", patched, known, "", ">=", 0.99, peer)


def start(scratch: Path) -> Iterator[Ratio]:
    """Whole runs of `python3.11 -V`, best of 5. The copy is cut off from its debug file, which
    uftrace would not read, so that both tools know the same functions.
    """
    require("objcopy")
    python = copy_of(PYTHON, scratch)
    output_of(["objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", python])
    mine, peer = best_of(
        5,
        partial(
            seconds_of,
            [*IN_PROCESS, "-e", "a.out::*", "--record", scratch / "calls.sdt", "--", python, "-V"],
        ),
        partial(seconds_of, [*uftrace(scratch, "-P", "."), python, "-V"]),
    )
    yield Ratio("start with all of python3.11's functions / uftrace", mine, peer, "s", "<=", 1)


def stall(scratch: Path) -> Iterator[Ratio]:
    """The longest that any of 16 threads is late while a tool attaches with 100 probes and detaches;
    the median of 9 turns.
    """
    require("cc", "gdb")
    program = scratch / "stalls"
    output_of(["cc", "-O2", "-pthread", "-o", program, SOURCE / "bench/calls/stalls.c"])
    with subprocess.Popen(
        [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as target:

        def longest_since() -> float:
            assert target.stdin is not None and target.stdout is not None
            target.stdin.write(b"\n")
            return float(target.stdout.readline()) * 1000

        def stall_under(command: Command) -> float:
            longest_since()
            seconds_of(command)
            return longest_since()

        pid = ["-p", str(target.pid)]
        commands: list[Command] = [
            [*IN_PROCESS, "-e", "a.out:step*:entry", "--count", "--duration", "0.02", *pid],
            [
                "gdb",
                "-nx",
                "-batch",
                "-iex",
                "set debuginfod enabled off",
                "-ex",
                "rbreak ^step",
                *pid,
            ],
            ["sleep", "0.05"],
        ]
        turns = [[stall_under(command) for command in commands] for _ in range(9)]
    mine, peer, idle = (statistics.median(column) for column in zip(*turns))
    note = f"{idle:.2f} ms with no tool"
    yield Ratio("the longest stall of an attach / gdb -p", mine, peer, "ms", "<=", 1 / 20, note)


BENCHMARKS = [against_uftrace, against_the_kernel, reach, start, stall]
