"""The API of an extension's hardware function: its control store, and its errors."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from lc3hw import Error
from lc3hw.extensions import Extension
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.microcode_csv import format_microcode_csv, read_microcode_csv
from lc3hw.hdl.control.transfers import format_register_transfer, get_successor_states
from lc3hw.hdl.control.word import Micro
from lc3hw.hdl.extension import describe_hardware
from lc3hw.sim.engines.rtl.engine import HardwareEngine
from tests.sim.engines.custom_extensions import muxes

EXAMPLES = Path(__file__).parents[2] / "examples" / "extensions"


@pytest.mark.parametrize("edition", [2, 3])
def test_a_field_widens_only_when_its_codes_run_out(edition):
    widths = {
        field.name: field.width for field in describe_hardware(edition, [muxes]).control_fields
    }
    expected = {"ALUK": 3, "ADDR1MUX": 2, "ADDR2MUX": 3, "SPMUX": 3, "PCMUX": 2, "DRMUX": 2}
    expected |= {"COND": 3 if edition == 2 else 4, "AMOUNT": 3, "LD.TEMP": 1}
    assert {name: widths[name] for name in expected} == expected


@pytest.mark.parametrize("edition", [2, 3])
def test_transfers_name_the_added_choices(edition):
    rows = describe_hardware(edition, [muxes]).microcode
    expected = {
        13: "TEMP<-SR, [IR[5]]",
        39: "R[IR[8:6]]<-TEMP",
        58: "DR<-SR1",
        59: "DR<-BaseR+SR2",
        62: "DR<-ROT, PC<-NEXT, set CC, AMOUNT=3",
        63: "DR<-PC+1",
    }
    assert {state: format_register_transfer(rows[state], edition) for state in expected} == expected
    assert [get_successor_states(rows[state]) for state in (13, 38)] == [(34, 38), (62, 63)]


@pytest.mark.parametrize("names", [False, True])
@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("source", ["multiply", EXAMPLES / "shift.py", muxes], ids=str)
def test_an_extended_store_reads_back_from_csv(source, edition, names, tmp_path):
    rows, path = describe_hardware(edition, [source]).microcode, tmp_path / "store.csv"
    path.write_text(format_microcode_csv(rows, edition, names=names, extensions=[source]))
    actual = read_microcode_csv(path, edition, [source])
    assert actual == rows
    assert format_register_transfer(actual[13], 3) == format_register_transfer(rows[13], 3)


def test_a_widened_field_can_have_a_column_for_each_bit(tmp_path):
    rows, path = describe_hardware(3, ["multiply"]).microcode, tmp_path / "store.csv"
    text = format_microcode_csv(rows, 3, extensions=["multiply"])
    header, *lines = (line.split(",") for line in text.splitlines())
    index = header.index("ALUK")
    header[index] = "ALUK2,ALUK1,ALUK0"
    for cells in lines:
        cells[index] = ",".join(cells[index])
    path.write_text("\n".join(map(",".join, [header, *lines])))
    assert read_microcode_csv(path, 3, ["multiply"]) == rows


def test_rows_from_python_can_use_the_code_of_an_added_choice():
    rows = MICROCODE[3] | {13: Micro(aluk=4, gate_alu=1, ld_reg=1, j=18)}
    resolved = describe_hardware(3, ["multiply"]).resolve_microcode(rows)
    assert format_register_transfer(resolved[13], 3) == "DR<-MUL(SR,OP2)"
    stock = describe_hardware(3, [])
    with pytest.raises(Error, match="state 13: ALUK cannot be 4"):
        stock.resolve_microcode(rows)
    with pytest.raises(Error, match="state 13: LD.TEMP cannot be 1"):
        stock.resolve_microcode({13: replace(describe_hardware(3, [muxes]).microcode[13], cond=0)})


def test_no_observable_signal_can_be_declared_again():
    for name in HardwareEngine().signals:
        extension = Extension("other")
        extension.hardware(lambda hw, name=name: hw.add_signal(name))
        with pytest.raises(Error, match="belongs to the book's LC-3|a capitalised name"):
            describe_hardware(3, [extension])


TEMPLATE = """\
from amaranth import Elaboratable
from lc3hw.extensions import Device, Extension, Register
extension = Extension("other")
@extension.device
class Lamp(Device):
    addresses = {{"LAMP": 0xFE30}}
    level = Register(4)
class Broken(Elaboratable):
    def elaborate(self, platform): return self.missing
@extension.hardware
def build_hardware(hw):
    lamp = hw.add_device(Lamp)
    {}
"""


@pytest.mark.parametrize(
    ("statement", "line", "expected_message"),
    [
        ("hw.add_state(13, '', j=18)", 13, "state 13, which belongs to the extension `multiply`"),
        ("hw.add_state(18, '', j=18)", 13, "state 18, which belongs to the book's LC-3"),
        ("hw.add_state(64, '', j=18)", 13, "`state` must be from 0 to 63"),
        ("hw.add_state(50, 'LD.RG', j=18)", 13, "unknown signal `LD.RG`: is it LD.REG?"),
        ("hw.add_state(50, 'ALUK=XOR', j=18)", 13, "it takes ADD, AND, NOT, PASSA, MUL"),
        ("hw.add_state(50, 'ALUK=ADD ALUK=AND', j=18)", 13, "ALUK is given twice"),
        ("hw.add_state(50, 'LD.REG=2', j=18)", 13, "it takes 0 to 1"),
        ("hw.add_state(50, 'GatePC GateALU', j=18)", 13, "GatePC and GateALU both drive the bus"),
        ("hw.add_choice('ALUK', 'mul', 0)", 13, "which belongs to the extension `multiply`"),
        ("hw.add_choice('ALUK', 'ADD', 0)", 13, "ALUK=ADD, which belongs to the book's LC-3"),
        ("hw.add_choice('ALUK', '10', 0)", 13, "a label such as MUL"),
        ("hw.add_choice('PSRMUX', 'NEW', 0)", 13, "PSRMUX"),
        ("hw.add_choice('COND', 'NEW', 0)", 13, "call `add_condition`"),
        ("hw.add_choice('ALUK', 'NEW', 'text')", 13, "TypeError"),
        ("hw.add_condition('NEW', hw.ir[5], bit=6)", 13, "`bit` must be from 0 to 5"),
        ("hw.add_signal('LD_MAR')", 13, "which belongs to the book's LC-3"),
        ("hw.add_signal('GateX', 2)", 13, "GateX must be one bit"),
        ("hw.add_register('MAR')", 13, "the signal MAR, which belongs to the book's LC-3"),
        ("hw.add_gate('SHF', 0)", 13, "a name such as GateSHF"),
        ("hw.add_device(Lamp)", 13, "the hardware of Lamp"),
        ("lamp.is_read('LMAP')", 13, "`LMAP` is not in `addresses`: it has LAMP"),
        ("lamp.m.d.comb += lamp.level.eq(1)", 13, "Driver-driver conflict"),
        ("hw.add_gate('GateX', hw.bus + 1)", 13, "CombinationalCycle"),
        ("hw.m.d.comb += hw.ir.eq(0)", 13, "DriverConflict"),
        ("hw.m.submodules += Broken()", 9, "no attribute 'missing'"),
    ],
)
def test_a_mistake_is_reported_at_its_line(statement, line, expected_message, tmp_path):
    path = tmp_path / "other.py"
    path.write_text(TEMPLATE.format(statement))
    with pytest.raises(Error, match=re.escape(expected_message)) as raised:
        HardwareEngine(3, "amaranth", extensions=["multiply", path])
    assert re.search(r"--> (.*):(\d+):\d+", str(raised.value)).groups() == (str(path), str(line))
