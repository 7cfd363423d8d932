"""Waveforms, read back by pywellen, which is the viewer Surfer's reader."""

import gzip
import re
import tracemalloc
from functools import reduce
from itertools import count

import pytest
from amaranth import Fragment
from vcd.reader import TokenKind, tokenize

from lc3hw import Machine
from lc3hw.errors import Error, UsageError
from lc3hw.files import OutputFile
from lc3hw.hdl import Computer
from lc3hw.sim.backends.vcd import layout
from lc3hw.sim.engines.rtl.waveform import open_waveform
from tests.sim.suite import assemble_program

pywellen = pytest.importorskip("pywellen", reason="the test extra has it only on Linux")

COUNT = "LOOP ADD R1, R1, #1\nST R1, TOTAL\nBR LOOP\nTOTAL .BLKW 1"
#: Sets the timer to 70 ms, multiplies, then prints.
EXTENDED = """LD R1, INTERVAL\nSTI R1, TMI\nMUL R0, R1, R1\nGETC\nOUT\nHALT
INTERVAL .FILL 70\nTMI .FILL xFE0A"""


def read_waveform(path):
    """Return `get_values(name, cycles)`, and the variables by name."""
    variables = list(pywellen.Waveform(str(path)).all_vars())
    by_name = {variable.name: variable for variable in variables}
    assert len(by_name) == len(variables)

    def get_values(name, cycles):
        signal = by_name[name].signal
        return [signal.value_at(10 * cycle) for cycle in cycles]

    return get_values, by_name


def record_waveform(path, limit, engine="amaranth", edition=3, **options):
    machine = Machine(assemble_program(COUNT), engine=engine, edition=edition)
    machine.run(limit=limit, vcd=path, **options)
    return path


def test_signal_values_of_one_instruction(tmp_path):
    values, signals = read_waveform(record_waveform(tmp_path / "run.vcd", 3, edition=2))
    add = range(6)
    assert values("state", add) == [18, 33, 35, 32, 1, 18]
    assert values("BUS", add) == [0x3000, 0, 0x1261, 0, 1, 0x3001]
    assert values("R1", add) == [0, 0, 0, 0, 0, 1]
    assert values("LD_MAR", add) == [1, 0, 0, 0, 0, 1]
    assert values("next_state", add) == [33, 35, 32, 1, 18, 33]
    assert (values("SR1MUX", [4]), values("SR1MUX_code", [4])) == (["IR[8:6]"], [1])
    assert [values(name, [4]) for name in ("SR1", "SR1_out", "ALU_out")] == [[1], [0], [1]]
    assert (values("state", [9, 10]), values("ADDER_out", [9])) == ([3, 23], [0x3003])
    assert values("transfer", [2, 4]) == ["IR<-MDR", "DR<-SR1+OP2, set CC"]
    assert values("instruction", [0, 2, 3, 9]) == [
        *["fetch x3000"] * 2,
        *["ADD R1, R1, #1", "ST R1, TOTAL"],
    ]
    assert list(signals["clock"].signal)[:3] == [(0, 1), (5, 0), (10, 1)]


@pytest.mark.parametrize("edition", [2, 3])
def test_the_save_file_shows_every_signal_in_groups(tmp_path, edition):
    _, signals = read_waveform(record_waveform(tmp_path / "run.vcd", 1, edition=edition))
    save_file = (tmp_path / "run.gtkw").read_text()
    paths = [variable.full_name for variable in signals.values()]
    assert sorted(re.findall(r"^lc3[\w.]+", save_file, re.M)) == sorted(paths)
    assert "Extensions" not in save_file
    assert f'[dumpfile] "{tmp_path / "run.vcd"}"' in save_file
    assert re.search(r"\n-Registers\n.*\.PC\[.*\.IR\[.*\.R7\[.*\n-Registers\n", save_file, re.S)


def record_with_observer(path, engine, source, limit=None, **options):
    """Return the columns that an observer sees of the run that `path` records."""
    image = assemble_program(source, options.get("extensions", ()))
    machine, traces = Machine(image, engine=engine, **options), []
    with machine.hardware.observing(machine.hardware.signals, traces.append):
        machine.run(b"k", limit=limit, vcd=path)
    names = [name for name in machine.hardware.signals if not name.startswith("step.")]
    return {name: [value for trace in traces for value in trace.columns[name]] for name in names}


def assert_waveform_matches(path, columns):
    values, variables = read_waveform(path)
    for name, column in columns.items():
        identifier = re.sub(r"\W", "_", name)
        identifier += "_code" if variables[identifier].is_string else ""
        assert values(identifier, range(len(column))) == column, name


def test_every_signal_matches_the_hardware_on_both_engines(tmp_path):
    paths = [tmp_path / "amaranth.vcd", tmp_path / "compiled.vcd"]
    for path in paths:
        options = {"extensions": ["multiply", "timer"], "memory_latency": 2}
        assert_waveform_matches(path, record_with_observer(path, path.stem, EXTENDED, **options))
    assert paths[0].read_bytes() == paths[1].read_bytes()
    values, variables = read_waveform(paths[0])
    assert variables["timer_countdown"].full_name == "lc3.device_timer.timer_countdown"
    assert [value for _, value in variables["timer_countdown"].signal][:3] == [0, 70_000, 69_999]
    assert "MUL" in values("ALUK", range(50))
    assert "MUL R0, R1, R1" in values("instruction", range(50))
    with open(paths[0], "rb") as file:  # a stricter parser
        assert [token.kind for token in tokenize(file)][-1] is TokenKind.CHANGE_TIME


def test_blocks_and_cache_evictions_do_not_change_the_file(tmp_path, monkeypatch):
    """The program rewrites an instruction, so that new texts keep appearing."""
    source = "L LD R0, X\nADD R0, R0, #1\nST R0, X\nX LEA R1, L\nBR L"
    record_with_observer(tmp_path / "large.vcd", "compiled", source, 1500)
    monkeypatch.setattr(layout, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(layout, "SLOT_BITS", 9)
    columns = record_with_observer(tmp_path / "small.vcd", "compiled", source, 1500)
    assert (tmp_path / "small.vcd").read_bytes() == (tmp_path / "large.vcd").read_bytes()
    assert_waveform_matches(tmp_path / "small.vcd", columns)
    record_with_observer(tmp_path / "small.vcd.gz", "compiled", source, 1500)
    data = gzip.decompress((tmp_path / "small.vcd.gz").read_bytes())
    assert data == (tmp_path / "large.vcd").read_bytes()


@pytest.mark.parametrize("first", [0, 9, 2**32 - 5, 10**15 - 5])
def test_times_and_cycle_numbers(tmp_path, first):
    machine = Machine(assemble_program(COUNT), engine="compiled")
    machine.state.cycles = first
    cycles = range(first, machine.run(limit=20, vcd=tmp_path / "run.vcd").cycles)
    assert list(read_waveform(tmp_path / "run.vcd")[1]["cycle"].signal) == [
        (10 * cycle, cycle) for cycle in cycles
    ]
    times = re.findall(r"^#(.*)", (tmp_path / "run.vcd").read_text(), re.M)
    assert times == list(map(str, range(10 * cycles.start, 10 * cycles.stop + 1, 5)))


def test_scopes_are_modules_of_the_design(tmp_path):
    record_with_observer(tmp_path / "run.vcd", "amaranth", COUNT, 1, extensions=["timer"])
    scopes = [s.full_name for s in pywellen.Waveform(str(tmp_path / "run.vcd")).all_scopes()]
    assert {"lc3.cpu.alu", "lc3.cpu.register_file", "lc3.keyboard"} < set(scopes)
    top = Fragment.get(Computer(extensions=["timer"]), None)
    for scope in scopes:
        assert reduce(Fragment.find_subfragment, scope.split(".")[1:], top)


@pytest.mark.parametrize(
    "signals, expected",
    [
        (["PC", "state"], "PC state"),
        ("pc, ld.mar,GatePC-1", "PC LD_MAR GatePC_1"),
        (["R[0-2]", "Saved_*"], "R0 R1 R2 Saved_SSP Saved_USP"),
        (["PCMUX"], "PCMUX PCMUX_code"),
        (["PCMUX_code"], "PCMUX_code"),
        (["alu", "lc3.keyboard"], "SR2MUX_out ALU_out KBSR KBDR"),
        (["cpu.mar_mdr.*", "lc3.cpu.BUS"], "MAR MDR BUS"),
        (["instruction"], "instruction"),
        (["cpu.instruction"], "IR"),
        (["clock"], ""),
    ],
)
def test_chosen_signals(tmp_path, signals, expected):
    whole, _ = read_waveform(record_waveform(tmp_path / "whole.vcd", 6))
    values, variables = read_waveform(record_waveform(tmp_path / "run.vcd", 6, signals=signals))
    assert set(variables) == {"clock", "cycle", *expected.split()}
    for name in variables:
        assert values(name, range(40)) == whole(name, range(40))
    assert len(re.findall(r"^lc3", (tmp_path / "run.gtkw").read_text(), re.M)) == len(variables)


@pytest.mark.parametrize(
    "signals, expected_message",
    [
        (["PC", "BUSS"], "`signals` has 'BUSS', which matches no signal or scope: is it BUS?"),
        (["[", "("], "matches no signal or scope"),
        ([], "names no signal"),
        ([","], "names no signal"),
        ([1], "`signals` must be a list of names"),
        (5, "`signals` must be a list of names"),
    ],
)
def test_invalid_signals_are_rejected(tmp_path, signals, expected_message):
    with pytest.raises(UsageError, match=re.escape(expected_message)):
        record_waveform(tmp_path / "run.vcd", 1, signals=signals)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["run.vcd", "run.vcd.gz"])
def test_one_failed_write_leaves_the_old_file(tmp_path, monkeypatch, name):
    write, calls = OutputFile.write, count()

    def fail_once(file, data):
        if next(calls) == 2:
            raise Error("the disk is full")
        return write(file, data)

    (tmp_path / name).write_text("old")
    monkeypatch.setattr(OutputFile, "write", fail_once)
    with pytest.raises(Error, match="the disk is full"):
        record_waveform(tmp_path / name, 10_000, "compiled")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_window_matches_the_full_waveform_on_each_engine(tmp_path):
    whole, signals = read_waveform(record_waveform(tmp_path / "whole.vcd", 100))
    paths = [
        record_waveform(tmp_path / f"{engine}.vcd", 100, engine, cycles=(333, 600))
        for engine in ("amaranth", "compiled")
    ]
    assert paths[0].read_bytes() == paths[1].read_bytes()
    part, window_signals = read_waveform(paths[1])
    assert [value for _, value in window_signals["cycle"].signal] == list(range(333, 601))
    for name in signals:
        assert part(name, range(333, 601)) == whole(name, range(333, 601))


def test_a_window_that_is_never_reached_leaves_the_old_file(tmp_path):
    path = tmp_path / "run.vcd"
    path.write_text("old")
    with pytest.raises(Error, match="the run never reached cycle 1,000"):
        record_waveform(path, 3, cycles=(1000, 2000))
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("exception_type", [KeyboardInterrupt, Error])
def test_an_interrupted_run_keeps_its_waveform(tmp_path, exception_type):
    machine = Machine(assemble_program(COUNT), engine="amaranth")
    with pytest.raises(exception_type), open_waveform(machine.hardware, tmp_path / "run.vcd"):
        machine.run(limit=1)
        raise exception_type
    assert read_waveform(tmp_path / "run.vcd")[0]("state", [5]) == [1]
    assert (tmp_path / "run.gtkw").exists()


def test_labels_are_escaped(tmp_path):
    machine, label = Machine(assemble_program(COUNT), engine="amaranth"), "a\\n $end\n#5 \x1b"
    with open_waveform(machine.hardware, tmp_path / "run.vcd", labels={0x3003: label}):
        machine.run(limit=2)
    assert read_waveform(tmp_path / "run.vcd")[0]("instruction", [11]) == [f"ST R1, {label}"]


@pytest.mark.parametrize(
    "name, source, expected_message",
    [
        ("a.asm", "a.asm", "over the input"),
        ("a.vcd", "a.gtkw", "over the input"),
        ("a.gtkw", "a.asm", "its extension is .vcd, not .gtkw"),
        ("missing/a.vcd", "a.asm", "cannot write"),
    ],
)
def test_invalid_paths_are_rejected(tmp_path, name, source, expected_message):
    (tmp_path / source).write_text("kept")
    hardware = Machine(assemble_program(COUNT), engine="amaranth").hardware
    with pytest.raises(Error, match=expected_message):
        open_waveform(hardware, tmp_path / name, inputs=[tmp_path / source]).__enter__()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


@pytest.mark.slow
def test_memory_use_is_independent_of_run_length(tmp_path):
    record_waveform(tmp_path / "run.vcd", 1, "compiled")
    peaks = []
    for limit in 5_000, 50_000:
        tracemalloc.start()
        record_waveform(tmp_path / "run.vcd", limit, "compiled")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 5_000_000  # the longer waveform has 70 MB


def test_an_interrupt_entry_is_named_and_its_last_cycle_is_complete(tmp_path):
    machine, path = Machine(assemble_program(COUNT), engine="compiled"), tmp_path / "run.vcd"
    machine.state.key_interrupts = 1
    machine.run(b"k", limit=1, vcd=path)
    assert read_waveform(path)[0]("instruction", [1, 10]) == ["interrupt"] * 2
    assert path.read_text().endswith(f"\n#{10 * machine.state.cycles}\n")
