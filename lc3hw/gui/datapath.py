"""Runs the debugger's current state on the Amaranth design, for the datapath page to draw."""

from array import array
from io import BytesIO
from typing import Any

from lc3hw.arguments import check_integer
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.engines.rtl.vcd import VcdWriter
from lc3hw.sim.engines.rtl.waveform_variables import create_variables
from lc3hw.sim.model.engine import EVERY_STEP
from lc3hw.sim.model.state import State
from lc3hw.sim.runtime.machine import Machine
from lc3hw.sim.view import page
from lc3hw.sim.view.listing import Listing
from lc3hw.sim.view.recorder import OTHER_SIGNALS, SignalRecording, get_page_signals, record_run

MAX_EXPORTED_CYCLE_COUNT = 100_000
MAX_STEP_CYCLE_COUNT = 1000  #: shown of one instruction; an extension's microcode may never end


def _copy_state(source: State, target: State) -> None:
    """Leave out what only strict checking has, and count cycles from 0."""
    for name in (*target.architecture.initial_values, "instructions", "keys", "keys_read"):
        setattr(target, name, getattr(source, name))
    target.memory[:], target.registers[:] = source.memory, source.registers
    for name, values in target.arrays.items():
        values[:] = source.arrays[name]
    target.cycles = 0
    target.output.clear()


class HardwareCopy:
    """The hardware, with the program and options of `debugger`, which it never changes."""

    def __init__(self, debugger: Debugger, engine: str) -> None:
        self.debugger = debugger
        options = debugger.machine.config.get_changes()
        options |= {"engine": engine, "strict": False, "allow": ()}
        self.machine = Machine(debugger.machine.program, **options)
        assert self.machine.hardware
        self.hardware = self.machine.hardware
        self.listing = Listing(self.machine.program)

    def _load_current_state(self) -> None:
        """A `State` lacks MAR, MDR, IR and BEN, so the last instruction is run again."""
        state, current_state = self.machine.state, self.debugger.machine.state
        previous_states: list[State] = []  # before that instruction, and each interrupt since
        while previous_state := self.debugger.find_previous_state(len(previous_states) + 1):
            previous_states.insert(0, previous_state)
            if previous_state.instructions < current_state.instructions:
                break
        self.hardware.discard_partial_step()
        for previous_state in previous_states:
            _copy_state(previous_state, state)
            self.hardware.advance(state, 1, marks=EVERY_STEP)
        _copy_state(current_state, state)

    def describe_machine(self) -> dict[str, Any]:
        return page.build_machine_data(self.machine, self.listing)

    def record_step(self, earlier_output: bytes) -> dict[str, Any]:
        """Return the cycles of the next instruction or interrupt, numbered from 1."""
        self._load_current_state()
        hardware, state = self.hardware, self.machine.state
        cycles = [hardware.cycle(state)]
        while hardware.mid_instruction and len(cycles) < MAX_STEP_CYCLE_COUNT:
            cycles.append(hardware.cycle(state))
        output, length = earlier_output + state.output, len(cycles)
        output_cycles = [index for index, cycle in enumerate(cycles) if cycle["LD.DDR"]]
        cycles.append(hardware.cycle(state))  # shows what the last one loaded
        names = (*get_page_signals(hardware), *OTHER_SIGNALS)
        columns = {name: array("H", [cycle[name] for cycle in cycles]) for name in names}
        recording = SignalRecording(
            self.machine, hardware, 1, length, columns, output, output_cycles, None
        )
        count = self.debugger.machine.state.instructions
        return page.build_cycle_data(recording, self.listing) | {
            "summary": f"{page.describe_design(hardware)}, after {count:,} instructions.",
            "unfinished": False,
            "words": [word for name in get_page_signals(hardware) for word in columns[name]],
        }

    def export_cycles(self, cycle_count: int, is_waveform: bool) -> dict[str, str]:
        """Return the next `cycle_count` cycles as a VCD or a page, and how they ended."""
        last = check_integer("cycle_count", cycle_count, 1, MAX_EXPORTED_CYCLE_COUNT) - 1
        self._load_current_state()
        if not is_waveform:
            recording = record_run(self.machine, last=last)
            return {"content": page.render_page(recording), "summary": recording.summary}
        file, hardware = BytesIO(), self.hardware
        variables = create_variables(hardware, self.machine.program.labels)
        writer = VcdWriter(file, variables, hardware.widths)
        with hardware.sampling(writer.probe, writer.write_rows, (0, last)):
            recording = record_run(self.machine, last=last)
        writer.close()
        return {"content": file.getvalue().decode(), "summary": recording.summary}
