"""The signals that can be observed, by their names in the book."""

from typing import Any

from amaranth import Signal

from lc3hw.hdl import Computer
from lc3hw.hdl.devices.declared import DeclaredDevice
from lc3hw.hdl.extension import ExtensionHardware
from lc3hw.sim.backends.simulator import MemoryWord

type Signals = dict[str, Signal | MemoryWord]

REGISTER_FILE = tuple(f"R{number}" for number in range(8))


def get_signals_by_module(computer: Computer) -> dict[str, Signals]:
    """Return the signals by name, under the path of their module in `computer`.

    A mux's select has the mux's name, and its output adds `.out`.
    """
    cpu = computer.cpu
    registers = cpu.register_file.registers
    return {
        "cpu": {
            "BUS": cpu.bus,
            "INT": cpu.interrupt_pending,
            "R": cpu.memory.ready,
            "INMUX.out": cpu.memory.read_data,
        },
        "cpu.sequencer": {
            "state": cpu.state,
            "next_state": cpu.sequencer.next_state,
            "BEN": cpu.sequencer.ben,
        },
        "cpu.control_store": {
            field.name: getattr(cpu.control, field.attribute) for field in cpu.added.control_fields
        },
        "cpu.counter": {"PC": cpu.counter.pc, "PCMUX.out": cpu.counter.pcmux_out},
        "cpu.instruction": {"IR": cpu.instruction.ir},
        "cpu.register_file": {
            **{name: MemoryWord(registers, number) for number, name in enumerate(REGISTER_FILE)},
            "DR": cpu.register_file.dr,  # DR and SR1 are register numbers
            "SR1": cpu.register_file.sr1,
            "SR1.out": cpu.register_file.sr1_out,
            "SR2.out": cpu.register_file.sr2_out,
        },
        "cpu.alu": {"SR2MUX.out": cpu.alu.sr2mux_out, "ALU.out": cpu.alu.alu_out},
        "cpu.adder": {
            "ADDR1MUX.out": cpu.adder.addr1mux_out,
            "ADDR2MUX.out": cpu.adder.addr2mux_out,
            "ADDER.out": cpu.adder.adder_out,
            "MARMUX.out": cpu.adder.marmux_out,
        },
        "cpu.mar_mdr": {"MAR": cpu.mar_mdr.mar, "MDR": cpu.mar_mdr.mdr},
        "cpu.status": {"PSR": cpu.psr, "NZP": cpu.status.cc},
        "cpu.stacks": {
            "Saved_SSP": cpu.stacks.saved_ssp,
            "Saved_USP": cpu.stacks.saved_usp,
            "SPMUX.out": cpu.stacks.spmux_out,
        },
        "cpu.vectors": {
            "Table": cpu.vectors.table,
            "Vector": cpu.vectors.vector,
            "VectorMUX.out": cpu.vectors.vectormux_out,
        },
        "cpu.access": {"ACV": cpu.access.acv},
        "cpu.extensions": {**cpu.added.registers, **_get_added_gate_inputs(cpu.added)},
        "keyboard": {"KBSR": computer.keyboard.kbsr, "KBDR": computer.keyboard.kbdr},
        "display": {
            "DSR": computer.display.dsr,
            "DDR": computer.characters.payload,  # a character only while LD.DDR is high
            "LD.DDR": computer.characters.valid,
        },
        "mcr": {"MCR.run": computer.running},
        **{device.module_name: _get_device_signals(device) for device in cpu.added.devices},
    }


def _get_added_gate_inputs(added: ExtensionHardware) -> dict[str, Any]:
    """Return what each added gate would drive the bus with."""
    name_by_wire = {id(wire): name for name, wire in added.signals.items()}
    return {f"{name_by_wire[id(enable)]}.in": value for enable, value in added.gates}


def _get_device_signals(device: DeclaredDevice) -> Signals:
    prefix = device.declaration.__name__.lower()
    ports = {"read_data": device.read_data}
    if device.interrupt_source:
        ports["request"] = device.request
    return {**device.variable_registers, **{f"{prefix}.{n}": port for n, port in ports.items()}}


def get_observable_signals(computer: Computer) -> Signals:
    """Return the signals of every module, and those of the retire port."""
    retire, modules = computer.retire, get_signals_by_module(computer).values()
    return {
        **{name: signal for signals in modules for name, signal in signals.items()},
        # The current step, from its second cycle to the first of the next
        "step.address": retire.address,
        "step.word": retire.word,
        "step.fetched": retire.fetched,
        "step.interrupt": retire.interrupt,
        "step.ends": retire.valid,
    }


def get_added_registers(added: ExtensionHardware) -> dict[str, Signal]:
    """Return the registers of the added datapath and devices that fit a probe's 16 bits."""
    registers = dict(added.registers)
    for device in added.devices:
        registers |= device.variable_registers
    return {name: register for name, register in registers.items() if len(register) <= 16}


def get_variable_registers(computer: Computer) -> dict[str, Signal]:
    """Return the registers of `computer` that hold `state.VARIABLES`, by variable name."""
    return computer.variable_registers
