"""Run inside gdb. Prints, for each generated function, what gdb can read of its parameters."""

import json
import re
import subprocess
from typing import Any

import gdb  # type: ignore

INTEGER_REGISTERS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
addresses: dict[str, int] = {}
facts: dict[str, dict[str, Any]] = {}


def is_readable(symbol: Any, frame: Any) -> bool:
    try:
        return not re.search("<(optimized out|incomplete|error|synth)", str(symbol.value(frame)))
    except gdb.error:
        return False


def add_readable(function: str) -> None:
    frame = gdb.newest_frame()
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    block = frame.block()
    while block.function is None:
        block = block.superblock
    if not block.start <= addresses[function] < block.end:
        return
    for symbol in block:
        if symbol.is_argument:
            facts[function]["described"].append(symbol.name)
            if is_readable(symbol, frame):
                facts[function]["readable"][symbol.name] = symbol.type.sizeof


class Entry(gdb.Breakpoint):  # type: ignore
    """At the first instruction, the registers are as the caller left them."""

    def stop(self) -> bool:
        frame = gdb.newest_frame()
        words = [int(frame.read_register(name)) for name in INTEGER_REGISTERS]
        vectors = [int(frame.read_register(f"xmm{i}")["v2_int64"][0]) for i in range(8)]
        facts[self.function]["integers"] = [word % 2**64 for word in words]
        facts[self.function]["vectors"] = [word % 2**64 for word in vectors]
        add_readable(self.function)
        return False


class Body(gdb.Breakpoint):  # type: ignore
    """Some locations hold only after the prologue."""

    def stop(self) -> bool:
        add_readable(self.function)
        return False


gdb.execute("starti", to_string=True)
start = int(re.findall(r"0x\w+", gdb.execute("info proc mappings", to_string=True))[0], 16)
with open("callees.cpp", encoding="utf-8") as source:
    heads = (re.match(r"CALLED .*?\b(f\d+)\(.*\{", text) for text in source)
    lines = {head[1]: number for number, head in enumerate(heads, 1) if head}
symbols = subprocess.check_output(["nm", "app"], text=True)
for offset, symbol_name in re.findall(r"(?m)^(\w+) [tT] (f\d+(?:\.\w+\.\d+)*)$", symbols):
    address = addresses[symbol_name] = start + int(offset, 16)
    facts[symbol_name] = {"described": [], "readable": {}}
    Entry(f"*{address}", internal=True).function = symbol_name
    line = lines[symbol_name.split(".")[0]]
    Body(f"callees.cpp:{line}", internal=True).function = symbol_name
gdb.execute("continue", to_string=True)
with open("judged.json", "w", encoding="utf-8") as output:
    json.dump(facts, output)
