"""What every benchmark uses: paths, timing, and the row that it reports."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SDT_BUILD_DIR", SOURCE / "build"))

Command = Sequence[str | Path]


class Unavailable(Exception):
    """The benchmark lacks a privilege or a peer."""


@dataclass(frozen=True)
class Ratio:
    """Our figure divided by a peer's from the same run, and the bound that it should keep."""

    what: str
    ours: float
    peer: float
    unit: str
    bound: Literal["<=", ">="]
    target: float
    note: str = ""

    @property
    def value(self) -> float:
        return self.ours / self.peer

    @property
    def is_met(self) -> bool:
        return self.value <= self.target if self.bound == "<=" else self.value >= self.target


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_megabytes: float


def tool(name: str) -> Path:
    return BUILD / "bin" / name


def require(*programs: str, root: bool = False) -> None:
    if root and os.geteuid() != 0:
        raise Unavailable("needs root")
    for program in programs:
        if shutil.which(program) is None:
            raise Unavailable(f"needs {program}")


def output_of(command: Command) -> str:
    """The standard output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {done.stderr}")
    return done.stdout


def seconds_of(command: Command) -> float:
    """The wall time of a command that must succeed. Its output is discarded."""
    start = time.perf_counter()
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    elapsed = time.perf_counter() - start
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.decode(errors='replace')}")
    return elapsed


def usage_of(command: Command) -> Usage:
    """Adds peak memory. GNU time measures it, since a child of ours would inherit our own."""
    require("/usr/bin/time")
    with tempfile.NamedTemporaryFile("r") as report:
        seconds = seconds_of(["/usr/bin/time", "-f", "%M", "-o", report.name, *command])
        return Usage(seconds, int(report.read()) / 1024)


def best_of(rounds: int, *trials: Callable[[], float]) -> list[float]:
    """The least result of each trial. They take turns, so that noise falls on all alike."""
    results = [[trial() for trial in trials] for _ in range(rounds)]
    return [min(column) for column in zip(*results)]
