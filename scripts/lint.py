"""Runs clang-format, clang-tidy, shellcheck and mypy on the tracked files, or on those named.

clang-tidy spends its time in the standard headers, so the C++ sources of one target are checked as
one unit. A unit that passed is remembered, under ~/.cache/sdt, until something that it reads changes.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sdt" / "lint"
INCLUDE_DIRECTORIES = [ROOT / "src", ROOT / "include", ROOT / "tests", ROOT]
HOST_HEADERS = sorted(ROOT.glob("src/arch/*/host"))
INCLUDE_LINE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
# The flags that change what the parser sees; warnings and code generation do not.
PARSER_FLAG = re.compile(r"-(I|D|U|std=|isystem|idirafter|m32|march|ffreestanding|pthread)|/")

# A check gives the linter's complaints, or nothing.
Check = Callable[[], str]


@dataclass(frozen=True)
class Unit:
    sources: tuple[Path, ...]
    flags: tuple[str, ...]


def complaints(command: Iterable[str | Path]) -> str:
    done = subprocess.run(list(command), cwd=ROOT, capture_output=True, text=True, errors="replace")
    return "" if done.returncode == 0 else done.stdout + done.stderr or f"{done.args} failed\n"


def tracked_files(paths: list[str]) -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def is_shell_script(path: Path) -> bool:
    first_line = path.read_bytes().partition(b"\n")[0]
    return path.suffix in (".sh", ".bash") or re.match(rb"#!.*\b(ba)?sh\b", first_line) is not None


def flags_from_build() -> dict[Path, tuple[str, ...]]:
    flags = {}
    for entry in json.loads((ROOT / "build" / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"])] = tuple(filter(PARSER_FLAG.match, words[1 : words.index("-o")]))
    return flags


def flags_outside_build(source: Path) -> tuple[str, ...]:
    """For what tests and benchmarks compile themselves. compile_flags.txt adds to a directory's."""
    listed = source.parent / "compile_flags.txt"
    extra = listed.read_text().split() if listed.exists() else []
    # The code for an AArch64 host is in no build of another's.
    if "aarch64" in source.relative_to(ROOT).parts:
        extra += ["--target=aarch64-linux-gnu", "-D_GNU_SOURCE", f"-I{ROOT / 'src/arch/aarch64/host'}"]
        extra += ["-march=armv8.2-a+sve", "-idirafter/usr/include"]
    elif source.parent.name == "other_hosts" or source.parent.name == "bpf":
        extra.append(f"-I{ROOT / 'src/arch/x86_64/host'}")
    standard = "-std=c++20" if source.suffix == ".cpp" else "-std=gnu11"
    return (standard, *extra, *(f"-I{path}" for path in [*INCLUDE_DIRECTORIES, source.parent]))


def tidy_units(sources: list[Path]) -> list[Unit]:
    from_build = flags_from_build()
    groups: dict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    for source in sources:
        flags = from_build.get(source) or flags_outside_build(source)
        is_library = (
            source.suffix == ".cpp"
            and source.relative_to(ROOT).parts[0] in ("src", "tests")
            and source.parent.name != "fuzz"
        )
        groups[source.parent if is_library else source, flags].append(source)
    units = [Unit(tuple(members), flags) for (_, flags), members in groups.items()]
    return sorted(units, key=lambda unit: -len(unit.sources))


@functools.cache
def direct_includes(path: Path) -> list[Path]:
    names = INCLUDE_LINE.findall(path.read_text(errors="replace"))
    places = [path.parent, *INCLUDE_DIRECTORIES, *HOST_HEADERS]
    return [(place / name).resolve() for name in names for place in places if (place / name).is_file()]


def tidy_configuration(unit: Unit) -> Path:
    return next(file for parent in unit.sources[0].parents if (file := parent / ".clang-tidy").exists())


@functools.cache
def tidy_version() -> str:
    return subprocess.check_output(["clang-tidy", "--version"], text=True)


def fingerprint(unit: Unit) -> str:
    inputs = {Path(__file__).resolve(), ROOT / ".clang-tidy", tidy_configuration(unit)}
    pending = list(unit.sources)
    while pending:
        if (path := pending.pop()) not in inputs:
            inputs.add(path)
            pending += direct_includes(path)
    digest = hashlib.sha256(f"{tidy_version()}{unit}".replace(str(ROOT), "").encode())
    for path in sorted(inputs):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def tidy(unit: Unit) -> str:
    passed = CACHE / fingerprint(unit)
    if passed.exists():
        return ""
    with tempfile.NamedTemporaryFile("w", suffix=unit.sources[0].suffix) as joined:
        joined.writelines(f'#include "{source}"\n' for source in unit.sources)
        joined.flush()
        found = complaints(
            ["clang-tidy", "--quiet", f"--config-file={tidy_configuration(unit)}"]
            + [f"--header-filter=^{re.escape(str(ROOT))}/", joined.name, "--", "-w", *unit.flags]
        )
    if not found:
        CACHE.mkdir(parents=True, exist_ok=True)
        passed.touch()
    return found


def checks_for(files: list[Path]) -> list[Check]:
    code = [path for path in files if path.suffix in (".c", ".cpp", ".h")]
    scripts = [p for p in files if p.suffix == ".py" and "tests" not in p.parts]
    linters = [
        (["clang-format", "--dry-run", "--Werror"], code),
        (["shellcheck", "--external-sources"], list(filter(is_shell_script, files))),
        (["mypy", "--strict", f"--cache-dir={CACHE}/mypy"], scripts),
    ]
    checks: list[Check] = [
        functools.partial(complaints, [*command, *paths]) for command, paths in linters if paths
    ]
    units = tidy_units([path for path in code if path.suffix != ".h"])
    return checks + [functools.partial(tidy, unit) for unit in units]


def main(paths: list[str]) -> int:
    checks = checks_for(tracked_files(paths))
    failures = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for future in [pool.submit(check) for check in checks]:
            found = future.result()
            print(found, end="", flush=True)
            failures += bool(found)
    print(f"lint: {failures} of {len(checks)} checks failed")
    return 1 if failures or not checks else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
