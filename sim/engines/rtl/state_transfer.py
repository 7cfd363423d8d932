"""Copies a `State` into the test bench before a slice, and out of it afterwards."""

from collections.abc import Mapping, Sequence

from amaranth import Signal

from lc3hw.errors import UsageError
from lc3hw.sim.backends.simulator import Simulator
from lc3hw.sim.engines.rtl.signals import REGISTER_FILE
from lc3hw.sim.engines.rtl.testbench import KEY_QUEUE_DEPTH
from lc3hw.sim.model.state import State
from lc3hw.sim.model.variables import Variable

SLICE_COUNTERS = ("instructions", "keys_read", "output_count")


def check_variable_registers(
    variables: Sequence[Variable], registers: Mapping[str, Signal]
) -> None:
    """Raise unless each of `variables` has a register of its name and width in `registers`."""
    for name, width, *_ in variables:
        if name not in registers or len(registers[name]) != width:
            raise LookupError(f"the hardware has no {width}-bit register for the variable `{name}`")


def check_no_device_presets(state: State) -> None:
    """Raise unless the added devices are as a reset leaves them. No port can preset them."""
    values = state.export_variables()
    for device in state.architecture.extensions.devices:
        for field in device.get_fields():
            if values[field.name] != field.initial:
                raise UsageError(
                    f"--set cannot preset `{field.name}` in exported hardware: "
                    "have the program do it"
                )


def load_state(state: State, simulator: Simulator) -> None:
    keys = state.keys[state.keys_read : state.keys_read + KEY_QUEUE_DEPTH]
    simulator.get_memory("ram")[:] = memoryview(state.memory)
    simulator.get_memory("keys")[: len(keys)] = keys
    values = state.export_variables()
    simulator.set_values(
        {
            **dict(zip(REGISTER_FILE, state.registers, strict=True)),
            **{
                name: min(values[name], (1 << width) - 1)
                for name, width, *_ in state.architecture.variables
            },
            **dict.fromkeys(SLICE_COUNTERS, 0),
            "protect": state.protect,
            "key_count": len(keys),
        }
    )


def store_state(simulator: Simulator, state: State) -> None:
    memoryview(state.memory)[:] = simulator.get_memory("ram")
    state.registers[:] = simulator.get_values(REGISTER_FILE)
    instruction_count, keys_read, output_count = simulator.get_values(SLICE_COUNTERS)
    names = [variable.name for variable in state.architecture.variables]
    values = dict(zip(names, simulator.get_values(names), strict=True))
    for name in state.architecture.deadlines:
        if name != "key_due":  # the test bench holds a deadline, but a device the remaining count
            values[name] += instruction_count
    state.import_variables(values, instruction_count)
    state.keys_read += keys_read
    state.output += simulator.get_memory("output")[:output_count]
