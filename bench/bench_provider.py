"""What <sdt/probe.h> costs a program that nobody traces."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean

from harness import SOURCE, Ratio, best_of, output_of, require, seconds_of

# Where a loop falls in the cache lines moves its time by more than a marker does.
LAYOUTS = [f"-fpatchable-function-entry={shift},{shift}" for shift in (0, 16, 32, 48)]


def nanoseconds_a_request(program: Path) -> float:
    return float(output_of([program]).split()[0]) * 1e9


def markers_off(scratch: Path) -> Iterator[Ratio]:
    """A loop that parses a request and updates a hash table, with one marker in each request and
    with a start and done pair, against the same source with none. Each marker is allowed 2%.
    The arguments are values that the loop uses anyway; one that it does not costs a register more.

    Each is built at -O2 in four layouts, with its functions moved by 0 to 48 bytes. A figure is
    the mean over the layouts of the least CPU time a request, from 5 runs of 300 passes.
    """
    source = SOURCE / "bench/provider/requests.c"
    for compiler in ("gcc", "clang"):
        require(compiler)
        programs: list[Path] = []
        for markers, layout in product(range(3), LAYOUTS):
            programs.append(scratch / f"{compiler}{len(programs)}")
            flags = ["-O2", f"-DMARKERS={markers}", "-falign-functions=64", layout]
            output_of([compiler, *flags, f"-I{SOURCE}/include", source, "-o", programs[-1]])
        times = best_of(5, *(partial(nanoseconds_a_request, program) for program in programs))
        none, one, two = (mean(times[n * len(LAYOUTS) :][: len(LAYOUTS)]) for n in range(3))
        yield Ratio(f"a request with a marker off / none ({compiler})", one, none, "ns", "<=", 1.02)
        yield Ratio(f"a request with two off / none ({compiler})", two, none, "ns", "<=", 1.04)


def section_bytes(file: Path) -> int:
    """Without the padding to whole pages, which would hide several bytes for each marker."""
    return int(output_of(["size", "-A", file]).split()[-1])


def compiling(scratch: Path) -> Iterator[Ratio]:
    """A file of 500 markers with an integer and a string, five to a function, at -O2 and stripped;
    what it takes beyond the same file without markers, for each marker. Best of 3."""
    count = 500
    functions = "".join(
        f"void f{first}(int count, const char* item) {{"
        + "".join(f"FIRE(bench, m{n}, count, item); work();\n" for n in range(first, first + 5))
        + "}\n"
        for first in range(0, count, 5)
    )
    macros = {
        "none": "#define FIRE(...)",
        "ours": "#include <sdt/probe.h>\n#define FIRE SDT_PROBE",
        "peer": "#include <sys/sdt.h>\n#define FIRE DTRACE_PROBE2",
    }
    for compiler, ending in ("gcc", "c"), ("g++", "cpp"), ("clang", "c"), ("clang++", "cpp"):
        require(compiler)
        trials = []
        for name, macro in macros.items():
            source = scratch / f"{name}.{ending}"
            source.write_text(f"{macro}\nvoid work(void);\n{functions}")
            flags = ["-O2", "-s", "-shared", "-fPIC", f"-I{SOURCE}/include"]
            trials.append(partial(seconds_of, [compiler, *flags, source, "-o", scratch / name]))
        none, ours, peer = (seconds * 1e3 / count for seconds in best_of(3, *trials))
        what = f"compiling a marker / one of <sys/sdt.h> ({compiler})"
        yield Ratio(what, ours - none, peer - none, "ms", "<=", 2)
        none, ours, peer = (section_bytes(scratch / name) / count for name in macros)
        what = f"a marker in the file / one of <sys/sdt.h> ({compiler})"
        yield Ratio(what, ours - none, peer - none, "B", "<=", 2)


BENCHMARKS = [markers_off, compiling]
