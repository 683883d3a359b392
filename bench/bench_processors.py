"""AArch64 against x86-64, in instructions, since time under emulation means nothing."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, SOURCE, Ratio, Unavailable, output_of, require

CROSS_BUILD = BUILD / "aarch64"


def instructions(compiler: str, build: Path, scratch: Path, runner: list[str | Path]) -> float:
    """What a hit with two arguments takes more than one that nobody listens to."""
    program = scratch / f"steps-{compiler}"
    source = SOURCE / "bench" / "processors" / "steps.c"
    output_of([compiler, "-O2", f"-I{SOURCE / 'include'}", source, "-o", program])
    trace = f"{build}/bin/sdt-trace --engine inprocess -e steps:hit --record {scratch}/hits.sdt"
    script = f"{program} && {trace} -- {program}"
    done = subprocess.run([*runner, "sh", "-c", script], capture_output=True, text=True)
    figures = [float(figure) for figure in re.findall(r"instructions (\S+)", done.stdout)]
    if len(figures) != 2:
        raise Unavailable(f"the steps were not counted: {done.stdout}{done.stderr}")
    return figures[1] - figures[0]


def recorded_event(scratch: Path) -> Iterator[Ratio]:
    require("aarch64-linux-gnu-gcc", "qemu-system-aarch64", "x86_64-linux-gnu-gcc")
    if not (CROSS_BUILD / "bin" / "sdt-trace").exists():
        raise Unavailable("needs ./dev cross aarch64")
    guest: list[str | Path] = [SOURCE / "scripts" / "vm-run", "--arch", "aarch64"]
    for path in (scratch, CROSS_BUILD / "bin" / "sdt-trace", CROSS_BUILD / "lib" / "libsdt-agent.so"):
        guest += ["--add", path]
    on_x86 = instructions("x86_64-linux-gnu-gcc", BUILD, scratch, [])
    on_arm = instructions("aarch64-linux-gnu-gcc", CROSS_BUILD, scratch, [*guest, "--"])
    yield Ratio("a recorded event in process: AArch64 / x86-64", on_arm, on_x86, "instructions", "<=", 1.5)


BENCHMARKS = [recorded_event]
