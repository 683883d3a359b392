"""Function probes: listing beside objdump, attaching beside the bare kernel, entries beside markers."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import (
    SOURCE,
    Command,
    Ratio,
    Unavailable,
    best_of,
    output_of,
    require,
    seconds_of,
    tool,
    usage_of,
)

LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")
MEMORY_BOUND_MB = 100
MANY_PROBES = 150_000


@contextmanager
def waiting_bash(libraries: Path) -> Iterator[str]:
    """The pid of an idle bash that prefers the libraries in a directory."""
    require("bash")
    with subprocess.Popen(
        ["bash", "-c", "echo; read -r"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"LD_LIBRARY_PATH": str(libraries), "PATH": "/usr/bin:/bin"},
    ) as shell:
        assert shell.stdout is not None
        shell.stdout.readline()
        yield str(shell.pid)


def require_libc() -> None:
    if not LIBC.exists():
        raise Unavailable(f"needs {LIBC}")


def listing(scratch: Path) -> Iterator[Ratio]:
    """Every entry, return and instruction of libc as JSON, against `objdump -d`; both write to
    /dev/null, best of 5. Where libc6-dbg is installed, ours includes reading its DWARF.

    Peak memory, also for all modules of a bash process, is set against a bound of 100 MB.
    """
    require("objdump")
    require_libc()
    everything: Command = [tool("sdt-list"), "-e", "::"]
    ours, objdump = best_of(
        5, partial(seconds_of, [*everything, LIBC]), partial(seconds_of, ["objdump", "-d", LIBC])
    )
    yield Ratio("list every instruction of libc / objdump -d", ours, objdump, "s", "<=", 1)
    peak = usage_of([*everything, LIBC]).peak_megabytes
    yield Ratio("memory to list libc / 100 MB", peak, MEMORY_BOUND_MB, "MB", "<=", 1)
    with waiting_bash(scratch) as pid:
        peak = usage_of([*everything, "-p", pid]).peak_megabytes
    yield Ratio("memory to list a bash process / 100 MB", peak, MEMORY_BOUND_MB, "MB", "<=", 1)


def many_probes(libc: Path) -> tuple[list[str], set[str]]:
    """Flags that select 150,000 instructions or a few more, and the offsets of those."""
    flags: list[str] = []
    offsets: set[str] = set()
    for prefix in ["sub_", *"abcdefghijklmnopqrstuvwx", "_I", "_n", "__"]:
        more = ["-e", f"libc:{prefix}*:"]
        done = subprocess.run([tool("sdt-list"), *more, libc], capture_output=True)
        if done.returncode != 0:
            continue
        probes = json.loads(done.stdout)["files"][0]["probes"]
        offsets |= {probe["offset"] for probe in probes if probe["problem"] is None}
        flags += more
        if len(offsets) >= MANY_PROBES:
            break
    return flags, offsets


def attaching(scratch: Path) -> Iterator[Ratio]:
    """The whole run of `sdt-trace --count -p` on 150,000 instructions of a copy of libc in an idle
    bash, against only creating and closing one uprobe_multi link for the same offsets. Best of 3.
    """
    require("cc", root=True)
    require_libc()
    libc = Path(shutil.copy(LIBC, scratch))
    flags, offsets = many_probes(libc)
    (scratch / "offsets").write_text("\n".join(sorted(offsets, key=lambda text: int(text, 16))))
    bare = scratch / "bare_link"
    output_of(["cc", "-O2", "-o", bare, SOURCE / "bench/functions/bare_link.c"])
    with waiting_bash(scratch) as pid:
        limits = ["--max-probes", "1000000", "--duration", "0.001"]
        ours, kernel = best_of(
            3,
            partial(seconds_of, [tool("sdt-trace"), *flags, *limits, "--count", "-p", pid]),
            lambda: float(output_of([bare, libc, pid, scratch / "offsets"])),
        )
    what = f"attach and detach {len(offsets):,} probes / the kernel alone"
    yield Ratio(what, ours, kernel, "s", "<=", 3)


def cost_per_call(program: Path, probe: str, function: str) -> float:
    count: Command = [tool("sdt-trace"), "--engine", "kernel", "--count", "-o", "/dev/null"]
    return float(output_of([*count, "-e", probe, "--", program, function]))


def entries(scratch: Path) -> Iterator[Ratio]:
    """CPU time a call, of 200,000, under `sdt-trace --count`: an entry probe on functions that
    start with endbr64, against a marker. Best of 3.
    """
    require("cc", root=True)
    program = scratch / "prologues"
    source = SOURCE / "bench/functions/prologues.c"
    output_of(["cc", "-O2", "-I", SOURCE / "include", "-o", program, source])
    prologues = {"pushes": "push", "reserves": "sub, call", "tests": "test, js"}
    marker, *costs = best_of(
        3,
        partial(cost_per_call, program, "bench:call", "marked"),
        *(partial(cost_per_call, program, f"a.out:{name}:entry", name) for name in prologues),
    )
    for prologue, cost in zip(prologues.values(), costs):
        yield Ratio(f"an entry at endbr64, {prologue} / a marker", cost, marker, "ns", "<=", 1.5)


BENCHMARKS = [listing, attaching, entries]
