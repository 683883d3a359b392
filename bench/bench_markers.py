"""sdt-list and sdt-attach, on generated programs with many markers."""

import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import SOURCE, Command, Ratio, best_of, output_of, require, seconds_of, tool, usage_of

MARKERS_PER_FUNCTION = 10
NOTE = """1: nop
.pushsection .note.stapsdt, "", "note"
.balign 4
.long 8, 3f - 2f, 3
.string "stapsdt"
2: .quad 1b, base, 0
.string "bench", "{name}", "-4@%edi 8@{slot}(%rsp)"
3: .balign 4
.popsection
"""


def build_program(path: Path, sites: int, name_of: Callable[[int], str]) -> Path:
    """A program that waits for its input to close, with ten sites to a function."""
    parts = ['.section .note.GNU-stack\n.section .stapsdt.base, "a"\nbase: .byte 0\n.text\n']
    parts.append(".globl main\nmain: jmp getchar@plt\n")
    for first in range(0, sites, MARKERS_PER_FUNCTION):
        parts.append(f".type f{first}, @function\nf{first}:\n")
        for site in range(first, min(first + MARKERS_PER_FUNCTION, sites)):
            parts.append(NOTE.format(name=name_of(site), slot=site % 64 * 8))
        parts.append(f"ret\n.size f{first}, . - f{first}\n")
    path.with_suffix(".s").write_text("".join(parts))
    output_of(["gcc", path.with_suffix(".s"), "-o", path])
    return path


def distinct_markers(scratch: Path, count: int) -> Path:
    return build_program(scratch / f"markers{count}", count, lambda site: f"marker_{site}")


def listing(scratch: Path) -> Iterator[Ratio]:
    """Whole commands, output discarded, best of 15; then ten times the markers, best of 5."""
    small, large = distinct_markers(scratch, 20_000), distinct_markers(scratch, 200_000)
    ours, readelf = best_of(
        15,
        lambda: seconds_of([tool("sdt-list"), small]),
        lambda: seconds_of(["readelf", "-n", small]),
    )
    yield Ratio("sdt-list, 20,000 markers / readelf -n", ours * 1e3, readelf * 1e3, "ms", "<=", 1)

    # Linear is 10; the bound leaves room for caches, and quadratic would be 100.
    [slower] = best_of(5, lambda: seconds_of([tool("sdt-list"), large]))
    yield Ratio("sdt-list time, 200,000 markers / 20,000", slower * 1e3, ours * 1e3, "ms", "<=", 12)
    more, less = (usage_of([tool("sdt-list"), file]).peak_megabytes for file in (large, small))
    yield Ratio("sdt-list memory, 200,000 markers / 20,000", more, less, "MB", "<=", 12)

    require("bpftrace", root=True)
    bpftrace = seconds_of(["unshare", "-m", "bpftrace", "-l", f"usdt:{small}:*"])
    yield Ratio("sdt-list, 20,000 markers / bpftrace -l", ours * 1e3, bpftrace * 1e3, "ms", "<=", 0.01)


def compiled_markers(scratch: Path, header: str, macro: str) -> list[Path]:
    """Objects with 20,000 markers. Compiling is slow, so 1,000 are compiled and then renamed."""
    functions = (
        f"void stem_f{function}(int count, const char* item) {{"
        + "".join(
            f"{macro}(bench, stem_{function}_{site}, count, item);\n"
            for site in range(MARKERS_PER_FUNCTION)
        )
        + "}"
        for function in range(100)
    )
    source = scratch / f"{macro}.c"
    source.write_text("\n".join([f"#include <{header}>", *functions]))
    assembly = output_of(["gcc", "-O1", f"-I{SOURCE}/include", "-S", source, "-o", "-"])
    objects = [scratch / f"{macro}{copy}.o" for copy in range(20)]
    for path in objects:
        path.with_suffix(".s").write_text(assembly.replace("stem_", f"{path.stem}_"))
        output_of(["as", path.with_suffix(".s"), "-o", path])
    return objects


def listing_compiled(scratch: Path) -> Iterator[Ratio]:
    """Markers with an integer and a string from each header, in a library linked by lld; best of 9.
    For ours, readelf also dumps the notes of names and kinds, and sdt-list decodes them. For
    SystemTap's, sdt-list also decodes each function, since lld keeps the notes of dropped code."""
    require("ld.lld")
    for header, macro in (("sdt/probe.h", "SDT_PROBE"), ("sys/sdt.h", "DTRACE_PROBE2")):
        library = scratch / f"{macro}.so"
        output_of(["ld.lld", "-shared", *compiled_markers(scratch, header, macro), "-o", library])
        ours, readelf = best_of(
            9,
            partial(seconds_of, [tool("sdt-list"), library]),
            partial(seconds_of, ["readelf", "-n", library]),
        )
        what = f"sdt-list, 20,000 markers of <{header}> / readelf -n"
        yield Ratio(what, ours * 1e3, readelf * 1e3, "ms", "<=", 1)


# Takes a mount point, a file of lines and a group.
BARE_CYCLE = """mount -t tracefs none "$0" && cd "$0" && cat "$1" >>uprobe_events &&
    echo 1 >"events/$2/enable" && echo 0 >"events/$2/enable" && echo "-:$2/tick" >>uprobe_events"""


def attaching(scratch: Path) -> Iterator[Ratio]:
    """`sdt-attach --enable`, then `--remove`, while the program runs; best of 7. For the kernel's
    own share, a shell makes the same writes to tracefs."""
    require(root=True)
    group = f"sdt_bench_{os.getpid()}"
    attach: Command = [tool("sdt-attach"), "--group", group]
    many = build_program(scratch / "many", 1000, lambda site: "tick")
    one = build_program(scratch / "one", 1, lambda site: "tick")
    lines, tracefs = scratch / "lines", scratch / "tracefs"
    lines.write_text(output_of([*attach, "--dry-run", many]))
    tracefs.mkdir()

    def while_running(program: Path, *commands: Command) -> float:
        with subprocess.Popen([program], stdin=subprocess.PIPE):
            return sum(map(seconds_of, commands)) * 1e3

    def cycle(program: Path) -> float:
        steps: list[Command] = [[*attach, flag, program] for flag in ("--enable", "--remove")]
        return while_running(program, *steps)

    bare_cycle: Command = ["unshare", "-m", "sh", "-c", BARE_CYCLE, tracefs, lines, group]
    ours, single, bare = best_of(
        7, lambda: cycle(many), lambda: cycle(one), lambda: while_running(many, bare_cycle)
    )
    what = "attach, enable and remove 1,000 sites"
    yield Ratio(f"{what} / one", ours, single, "ms", "<=", 3)
    yield Ratio(f"{what} / the kernel alone", ours, bare, "ms", "<=", 1.5)


BENCHMARKS = [listing, listing_compiled, attaching]
