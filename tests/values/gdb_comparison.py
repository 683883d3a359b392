"""gdb_comparison.py TOOLS LINES FILES PROGRAM [ARG...]: the variables of seeded lines, by gdb and by sdt.

TOOLS is the directory of the commands, and FILES a regular expression for the source files. Both stop
at the first hit of each line, with addresses that are not randomised. What differs between two runs of
gdb, such as a pid, is left out. Prints each disagreement, and last the counts as JSON.
"""

import json
import os
import random
import re
import struct
import subprocess
import sys
import tempfile

LONGEST_STRING = 40
QUESTIONS_A_RUN = 16
NAMES_A_QUESTION = 12


def value_in_gdb(gdb, value):
    """As sdt's JSON has it; None for what is no scalar or string, or cannot be read."""
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return value_in_gdb(gdb, value.referenced_value())
    if value.is_optimized_out or kind.sizeof > 8 or "<synthetic pointer>" in str(value):
        return None
    if kind.code == gdb.TYPE_CODE_PTR:
        if kind.target().strip_typedefs().unqualified().name != "char":
            return hex(int(value))
        return value.string(encoding="ascii")[:LONGEST_STRING] if int(value) != 0 else None
    if kind.code == gdb.TYPE_CODE_BOOL:
        return bool(value)
    if kind.code == gdb.TYPE_CODE_FLT:
        return float(value)
    return int(value) if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM) else None


def inline_depth(block):
    return 0 if block is None else bool(block.function) + inline_depth(block.superblock)


def is_entry_value_in_inlined_call(gdb, frame, name):
    """gdb 13 takes those from the wrong call, and contradicts what it shows for the frame above."""
    frame.select()
    ranges = re.findall(r"Range (0x\w+)-(0x\w+):(.*?)(?=Range|\Z)", gdb.execute(f"info address {name}", to_string=True), re.S)
    here = [text for start, end, text in ranges if int(start, 16) <= frame.pc() < int(end, 16)]
    return frame.type() == gdb.INLINE_FRAME and "DW_OP_entry_value" in "".join(here)


def variables_in_gdb(gdb, function):
    # gdb hides the inlined calls that begin where it has stopped, until it steps into them.
    for _ in range(inline_depth(gdb.block_for_pc(gdb.newest_frame().pc())) - inline_depth(gdb.newest_frame().block())):
        gdb.execute("step", to_string=True)
    frame = gdb.newest_frame()
    last_word = re.sub(r"(<.*>)?(\[abi:\w+\])?\(.*", "", function.replace("(anonymous namespace)", "")).split(":")[-1]
    while frame.type() == gdb.INLINE_FRAME and last_word not in (frame.name() or ""):
        frame = frame.older()
    found, block = {}, frame.block()
    while block is not None:
        for symbol in block:
            if (symbol.is_variable or symbol.is_argument) and symbol.name not in found:
                try:
                    is_trusted = not is_entry_value_in_inlined_call(gdb, frame, symbol.name)
                    found[symbol.name] = value_in_gdb(gdb, symbol.value(frame)) if is_trusted else None
                except (gdb.error, UnicodeError):
                    found[symbol.name] = None
        block = None if block.function else block.superblock
    return {name: value for name, value in found.items() if value is not None}


def run_in_gdb():
    import gdb

    with open(os.environ["SDT_JOB"]) as file:
        job = json.load(file)
    for setting in ("startup-with-shell off", "print inferior-events off", "debuginfod enabled off"):
        gdb.execute(f"set {setting}")
    gdb.execute("unset environment")
    for name, value in job["environment"].items():
        gdb.execute(f"set environment {name}={value}")
    gdb.execute("starti", to_string=True)
    with open(f"/proc/{gdb.selected_inferior().pid}/maps") as maps:
        bias = int(maps.read().split("-")[0], 16) if job["is_relocated"] else 0
    stops = {}
    for line, sites in job["lines"].items():
        for site in sites:
            stops.setdefault(int(site["address"], 16) + bias, []).append((line, site["body"]))
    breakpoints = {address: gdb.Breakpoint(f"*{address}", internal=True) for address in stops}
    seen = {}
    while len(seen) < job["wanted"]:
        gdb.execute("continue", to_string=True)
        if gdb.selected_inferior().pid == 0:
            break
        address = gdb.newest_frame().pc()
        breakpoints[address].enabled = False
        for line, function in stops[address]:
            if line not in seen:
                seen[line] = variables_in_gdb(gdb, function)
    with open(job["answer"], "w") as file:
        json.dump(seen, file)


def output(command, **options):
    return subprocess.run(command, capture_output=True, text=True, errors="replace", **options).stdout


def listed_sites(tools, program, pattern, count):
    rows = output(["readelf", "--debug-dump=decodedline", "-W", program]).splitlines()
    fields = (row.split() for row in rows if row.endswith("x"))
    lines = sorted({f"{os.path.basename(f[0])}:{f[1]}" for f in fields if len(f) > 3 and re.fullmatch(pattern, os.path.basename(f[0])) and f[1].isdigit() and int(f[2], 16) > 0x400})
    random.Random(13).shuffle(lines)
    lines = lines[:count]
    while True:
        flags = [word for line in lines for word in ("-e", line)]
        done = subprocess.run([f"{tools}/sdt-list", "--values", *flags, program], capture_output=True, text=True)
        missing = re.search("nothing matches '(.*?)'", done.stderr)
        if not missing:
            break
        lines.remove(missing[1])
    [file] = json.loads(done.stdout)["files"]
    sites = {}
    for site in file["probes"]:
        if site["problem"] is None:
            sites.setdefault(f"{site['function']}:{site['name']}", []).append(site)
    return sites, file["type"] == "ET_DYN"


def ask_gdb(command, job, scratch):
    job["answer"] = f"{scratch}/answer.json"
    with open(f"{scratch}/job.json", "w") as file:
        json.dump(job, file)
    gdb = ["gdb", "-nx", "-batch", "-iex", "set auto-load off", "-x", __file__, "--args", *command]
    done = subprocess.run(gdb, env={**os.environ, "SDT_JOB": f"{scratch}/job.json"}, capture_output=True, text=True)
    assert os.path.exists(job["answer"]), done.stderr
    with open(job["answer"]) as file:
        return json.load(file)


def ask_sdt(tools, command, questions, environment, scratch):
    """The first event of each question."""
    flags = []
    for line, names in questions:
        flags += ["--and", "-e", line, "--show", ",".join(names), "--json", "-o", f"{scratch}/{len(flags)}.json"]
    trace = ["setarch", "-R", f"{tools}/sdt-trace", "--engine", "kernel", "--string-size", "512", *flags[1:], "--", *command]
    done = subprocess.run(trace, env=environment, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr
    for path in flags[7::8]:
        with open(path) as file:
            yield next((row for row in map(json.loads, file) if row["type"] == "event"), {})


def agree(ours, theirs):
    if isinstance(theirs, float):
        return theirs != theirs or ours == theirs or struct.unpack("f", struct.pack("f", ours))[0] == theirs
    return ours[:LONGEST_STRING] == theirs if isinstance(ours, str) else ours == theirs


def main(tools, wanted, pattern, *command):
    environment = {"PATH": "/usr/bin", "PYTHONHASHSEED": "0", "PYTHONHOME": "/usr"}
    sites, is_relocated = listed_sites(tools, command[0], pattern, 8 * int(wanted))
    job = {"lines": sites, "is_relocated": is_relocated, "environment": environment, "wanted": int(wanted)}
    counts = {"lines": 0, "in_gdb": 0, "same": 0, "different": 0}
    with tempfile.TemporaryDirectory() as scratch:
        first, second = (ask_gdb(command, job, scratch) for _ in range(2))
        questions = []
        for line, values in first.items():
            steady = {name: value for name, value in values.items() if second.get(line, {}).get(name) == value}
            readable = {each["name"] for site in sites[line] for each in site["values"] if "unavailable" not in each}
            reasons = {each["name"]: each.get("unavailable") for each in sites[line][0]["values"]}
            counts["lines"] += 1
            counts["in_gdb"] += len(steady)
            names = [name for name in steady if name in readable and name.isidentifier()]
            for name in steady.keys() - set(names):
                print(f"{line}: {name} is missing: {reasons.get(name)}")
            questions += [(line, names[i : i + NAMES_A_QUESTION]) for i in range(0, len(names), NAMES_A_QUESTION)]
        for at in range(0, len(questions), QUESTIONS_A_RUN):
            batch = questions[at : at + QUESTIONS_A_RUN]
            for (line, names), event in zip(batch, ask_sdt(tools, command, batch, environment, scratch)):
                for name in names:
                    ours, theirs = event.get("args", {}).get(name), first[line][name]
                    if ours is None:
                        print(f"{line}: {name} is missing: {event.get('unavailable', {}).get(name)}")
                    elif agree(ours, theirs):
                        counts["same"] += 1
                    else:
                        counts["different"] += 1
                        print(f"{line}: {name} is {ours!r}, and in gdb {theirs!r}")
    print(json.dumps(counts))


if "SDT_JOB" in os.environ:
    run_in_gdb()
else:
    main(*sys.argv[1:])
