"""The two hardware engines: against Verilator and against version 0.1.0, in each mode.

Usage: python -m tests.bench.hardware [PART...], where the parts are start, verilator, waveforms,
amaranth, stats and check. It fails if two results differ, and reports a missed target without
failing. The part `amaranth` needs the git history, for version 0.1.0.
"""

import io
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
lazy import resource

from amaranth import Fragment
from amaranth.back import rtlil

from lc3hw import Machine
from lc3hw.hdl import Computer
from lc3hw.sim.backends.simulator import MemoryWord
from lc3hw.sim.backends.verilog_writer.names import Namespace
from lc3hw.sim.engines.rtl.signals import get_observable_signals
from lc3hw.sim.engines.rtl.verilog import convert_to_verilog
from tests.bench.run import EXAMPLES, HERE, LC3HW, format_verdict, time_commands

PROGRAMS = ("spin", "fib", "sieve", "muldiv", "patch", "chatter", "sort", "strings", "frames")
FIRST_RELEASE = "44ddb2c"  #: the commit of version 0.1.0
#: With `clock` and `cycle`, the 72 variables that version 0.1.0 writes
FIRST_RELEASE_SIGNALS = (
    "instruction,transfer,state,BUS,PC,IR,NZP,R?,MAR,MDR,R,control_store,BEN,INT,PSR,Saved_*,ACV,"
    "Table,Vector,keyboard,display,mcr"
)
#: Prints the cycles and CPU seconds of one run. Any version of lc3hw can run it.
TIMING_SCRIPT = """
import sys, time
from lc3hw import Machine
program, vcd = sys.argv[1], sys.argv[2] or None
for limit in 20, 2_000:
    machine, start_time = Machine(program, engine="amaranth"), time.process_time()
    cycles = machine.run(limit=limit, vcd=vcd).cycles
print(cycles, time.process_time() - start_time)
"""


def get_program_path(name):
    return HERE / f"programs/{name}.asm"


def time_run(name, instructions, *, run=None, **options):
    """Return the output, the cycle count and the CPU seconds, on the compiled engine."""
    machine = Machine(get_program_path(name), engine="compiled", **options)
    start_time = time.process_time()
    result = machine.run(limit=instructions, **run or {})
    return result.output, result.cycles, time.process_time() - start_time


def measure_rates(functions, repeats=3):
    """Return the best cycles a second of each function. They take turns, and must agree."""
    rates, results = [0] * len(functions), set()
    for _ in range(repeats):
        for index, function in enumerate(functions):
            output, cycles, seconds = function()
            results.add((output, cycles))
            rates[index] = max(rates[index], cycles / seconds)
    assert len(results) == 1, "the outputs or the cycle counts differ"
    return rates


def build_harness(directory, verilog, *options):
    Path(directory).mkdir()
    Path(directory, "computer.v").write_text(verilog)
    sources = ["computer.v", HERE / "verilator_harness.cpp"]
    return run_verilator(directory, "Vlc3_computer", *options, *sources)


def run_verilator(directory, name, *arguments):
    """Build with the fastest options, and return the executable."""
    fastest = ["-O3", "--x-assign", "fast", "--x-initial", "fast", "--noassert"]
    compiler = ["-CFLAGS", "-O3 -march=native", "-MAKEFLAGS", "OPT_FAST=-O3 OPT_GLOBAL=-O3"]
    command = ["verilator", "--cc", "--exe", "--build", "--prefix", name]
    subprocess.run(
        [*command, *fastest, *compiler, *arguments],
        cwd=directory,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return f"{directory}/obj_dir/{name}"


def run_harness(harness, name, instructions):
    """Return the output, the cycle count and the CPU seconds."""
    Path("memory").write_bytes(Machine(get_program_path(name)).state.memory)
    process = subprocess.run(
        [harness, "memory", str(instructions)], capture_output=True, check=True
    )
    cycles, seconds = process.stderr.split()
    return process.stdout, int(cycles), float(seconds)


def compare_verilator(instructions=5_000_000):
    harness = build_harness("plain", convert_to_verilog(Computer()))
    print(f"{'M cycles/s':<11}{'Verilator':>10}{'compiled':>10}{'ratio':>7}")
    ratios = []
    for name in PROGRAMS:
        runs = partial(run_harness, harness, name), partial(time_run, name)
        theirs, ours = measure_rates([partial(run, instructions) for run in runs], repeats=2)
        ratios.append(ours / theirs)
        print(f"{name:<11}{theirs / 1e6:10.1f}{ours / 1e6:10.0f}{ratios[-1]:7.0f}")
    print(f"minimum ratio: {min(ratios):.0f}  {format_verdict(min(ratios) >= 10, 10)}")


def export_with_traced_signals(names):
    """Return the export with tracing off, except in a module that reads the signals `names`."""
    computer = Computer()
    signals = get_observable_signals(computer)
    ports = [signal for _, _, signal in computer.signature.flatten(computer)]
    _, paths = rtlil.convert_fragment(Fragment.get(computer, None), ports, name="lc3_computer")
    wires = ["wire clock = lc3_computer.clk;"]
    for name, signal in signals.items():
        identifier = re.sub(r"\W", "_", name)
        if identifier not in names:
            continue
        if isinstance(signal, MemoryWord):
            width, source = 16, f"lc3_computer.cpu.register_file.registers[{signal.address}]"
        else:
            width, source = len(signal), ".".join(Namespace().add_name(p) for p in paths[signal])
        wires.append(f"wire [{width - 1}:0] {identifier} = {source};")
    return (
        f"/* verilator tracing_off */\n{convert_to_verilog(Computer())}\n"
        f"/* verilator tracing_on */\nmodule probes;\n{'\n'.join(wires)}\nendmodule\n"
        "bind lc3_computer probes probes();\n"
    )


def read_variable_names(path):
    with open(path, "rb") as file:
        header = file.read(1 << 20).partition(b"$enddefinitions")[0].decode()
    return re.findall(r"\$var +\S+ +\d+ \S+ (\S+)", header)


def compare_waveforms(instructions=300_000):
    """Every run writes a new file, because replacing one makes some file systems flush it."""
    time_run("fib", 1, run={"vcd": "ours.vcd", "signals": FIRST_RELEASE_SIGNALS})
    restricted = export_with_traced_signals(read_variable_names("ours.vcd"))
    runs = {
        "Verilator": build_harness("traced", convert_to_verilog(Computer()), "--trace"),
        "Verilator, 0.1.0's signals": build_harness("restricted", restricted, "--trace"),
        "compiled": None,
        "compiled, 0.1.0's signals": FIRST_RELEASE_SIGNALS,
    }
    descriptions = {}

    def write_waveform(name, title):
        if title.startswith("Verilator"):
            path, result = "verilator.vcd", run_harness(runs[title], name, instructions)
        else:
            path = "ours.vcd"
            result = time_run(name, instructions, run={"vcd": path, "signals": runs[title]})
        descriptions[title] = len(read_variable_names(path)), os.path.getsize(path) // result[1]
        os.remove(path)
        return result

    os.remove("ours.vcd")
    ratios = []
    for name in "fib", "sort", "frames":
        rates = measure_rates([partial(write_waveform, name, title) for title in runs], repeats=5)
        print(f"{name:<28}{'M cycles/s':>11}{'ratio':>7}{'variables':>10}{'bytes/cycle':>12}")
        for title, rate in zip(runs, rates, strict=True):
            count, size = descriptions[title]
            print(f"  {title:<26}{rate / 1e6:11.2f}{rate / rates[0]:7.1f}{count:10}{size:12}")
        print(f"  ratio on the same signals: {rates[3] / rates[1]:.1f}")
        ratios.append(min(rates[2:]) / rates[0])
    print(f"minimum ratio: {min(ratios):.1f}  {format_verdict(min(ratios) >= 4, 4)}")


def extract_first_release():
    """Return a directory from which Python imports version 0.1.0."""
    command = ["git", "-C", EXAMPLES.parent, "archive", FIRST_RELEASE, "lc3hw", "sim", "toolchain"]
    archive = subprocess.run(command, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall("first")
    for package in "sim", "toolchain":
        os.rename(f"first/{package}", f"first/lc3hw/{package}")
    return "first"


def compare_first_release():
    def time_script(directory, name, vcd):
        command = [sys.executable, "-c", TIMING_SCRIPT, get_program_path(name), vcd]
        cycles, seconds = subprocess.check_output(command, cwd=directory).split()
        return b"", int(cycles), float(seconds)

    directories, ratios = (extract_first_release(), "."), []
    print(f"{'cycles/s':<18}{'0.1.0':>8}{'now':>8}{'ratio':>7}")
    for name, vcd in product(("fib", "sort", "chatter"), ("", "run.vcd")):
        old, new = measure_rates([partial(time_script, path, name, vcd) for path in directories], 5)
        ratios.append(new / old)
        print(f"{name + ', with VCD' * bool(vcd):<18}{old:8,.0f}{new:8,.0f}{ratios[-1]:7.1f}")
    print(f"minimum ratio: {min(ratios):.1f}  {format_verdict(min(ratios) >= 2, 2)}")


def measure_statistics(instructions=10_000_000):
    for name in "spin", "fib", "muldiv", "chatter":
        runs = [partial(time_run, name, instructions, run={"stats": s}) for s in (False, True)]
        plain, counted = measure_rates(runs, repeats=5)
        verdict = format_verdict(counted / plain >= 0.5, 0.5)
        print(f"{name} with --stats: {counted / plain:.2f} of the plain rate  {verdict}")


def measure_startup():
    engines = ("amaranth", "compiled")
    commands = [[LC3HW, "sim", EXAMPLES / "hello.asm", "--engine", engine] for engine in engines]
    for engine, seconds in zip(engines, time_commands(*commands), strict=True):
        print(
            f"hello on {engine}, whole process: {seconds:.2f} s  {format_verdict(seconds <= 2, 2)}"
        )

    whole = ["--vcd", os.devnull, "--limit", "1e7", "--stats"]
    window = ["--vcd", "far.vcd", "--cycles", "1000000000:1000001000", "--limit", "170000000"]
    (seconds,) = time_commands(
        [LC3HW, "sim", get_program_path("spin"), "--engine", "compiled", *window], repeats=2
    )
    print(f"a window a billion cycles in, whole process: {seconds:.1f} s")
    time_commands(
        [LC3HW, "sim", get_program_path("fib"), "--engine", "compiled", *whole], repeats=1
    )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    print(f"peak memory, a 15 GB waveform included: {peak} MB  {format_verdict(peak < 300, 300)}")


def measure_lockstep(instructions=5_000_000):
    for name in "spin", "fib", "sieve", "chatter":
        seconds = min(time_run(name, instructions, check=True)[2] for _ in range(4))
        rate = instructions / seconds / 1e6
        print(f"{name} in lockstep: {rate:.0f} M instructions/s  {format_verdict(rate >= 1, 1)}")


if __name__ == "__main__":
    # `start` is first, so that the C++ compiler is not yet among the children that it measures.
    parts = {
        "start": measure_startup,
        "verilator": compare_verilator,
        "waveforms": compare_waveforms,
        "amaranth": compare_first_release,
        "stats": measure_statistics,
        "check": measure_lockstep,
    }
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
