"""The requests of a tab about its machine. They run on the session's thread."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from lc3hw import isa
from lc3hw.arguments import check_choice, check_integer
from lc3hw.errors import Error
from lc3hw.gui.assignment import convert_cell_text
from lc3hw.gui.breakpoints import UserBreakpoint
from lc3hw.gui.machine_view import MAX_ROW_COUNT, describe_stop, describe_write, get_position
from lc3hw.gui.program import apply_settings
from lc3hw.gui.session import Session
from lc3hw.gui.worker import RequestKind
from lc3hw.sim.debugger.source_map import SourcePosition
from lc3hw.toolchain.assembler.lexer import encode_text
from lc3hw.toolchain.disassembler.instruction import get_target_address
from lc3hw.toolchain.objects.image import INSTRUCTION, UNKNOWN
lazy from lc3hw.gui.datapath import HardwareCopy

#: By the name of each method that is a request.
REQUEST_KINDS: dict[str, RequestKind] = {}


def register_request[F: Callable[..., Any]](kind: RequestKind) -> Callable[[F], F]:
    def register(method: F) -> F:
        REQUEST_KINDS[method.__name__] = kind
        return method

    return register


passive, change, stop, forward, backward = map(register_request, RequestKind)


class MachineCommands:
    """`active_name` is the file that the editor shows, unless that is the operating system."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._hardware: HardwareCopy | None = None

    # The program

    @stop
    def attach_tab(self) -> None:
        self.pause()
        self.session.check_sources()
        if self.session.names and not self.session.loaded:
            with suppress(Error):  # the frame has it
                self.session.load_program(self.session.names)
        self.session.redraw_all()

    @passive
    def update_source(self, name: str, text: str | None) -> None:
        """`text` is None when the editor has closed the file."""
        session, texts = self.session, self.session.sources.texts
        old_text = texts.pop(name, None)
        if text is not None:
            texts[name] = text
            if old_text is not None and session.breakpoints.items:
                session.breakpoints.follow_edit(name, old_text, text)
                session.is_frame_due = True
        if name in session.names:
            session.check_sources()

    @stop
    def load_program(self, names: Sequence[str]) -> None:
        self.session.load_program(list(map(self.session.sources.workspace.resolve_name, names)))

    @stop
    def restart(self, active_name: str | None) -> None:
        session = self.session
        is_lone_file = len(session.names) < 2
        session.load_program([active_name] if active_name and is_lone_file else session.names)

    @stop
    def change_settings(self, settings: Mapping[str, Any], extensions: Sequence[str]) -> None:
        session = self.session
        session.config = apply_settings(session.config, settings, extensions)
        session.loaded = {}
        with suppress(Error):  # the frame has it
            session.load_program(session.names)

    @change
    def set_system_visible(self, is_visible: bool) -> None:
        self.session.debugger.is_system_visible = bool(is_visible)
        self.session.is_frame_due = True

    @passive
    def read_system_source(self, name: str) -> str:
        lines = self.session.debugger.evaluator.source_map.lines_by_file
        if name not in lines:
            raise Error(f"{name} is not loaded")
        return "\n".join(lines[name])

    # Moves

    @stop  # so that it starts an edited program while the old one is running
    def run(self, active_name: str | None) -> None:
        self.session.prepare_move(active_name, restarts_after_halt=True)
        self.session.run_program()

    @stop
    def pause(self) -> None:
        self.session.is_run_interrupted = False
        self.session.is_frame_due = True

    @forward
    def step(self, direction: str, active_name: str | None) -> None:
        check_choice("direction", direction, ("into", "over", "out"))
        self.session.prepare_move(active_name)
        self.session.move_forward(getattr(self.session.debugger, f"step_{direction}"))

    @forward
    def run_to_line(self, name: str, line: int) -> None:
        session = self.session
        session.prepare_move(
            None if name in session.current_files else name, restarts_after_halt=True
        )
        session.move_forward(lambda: session.debugger.run_to(SourcePosition(name, line)))

    @backward
    def step_back(self) -> None:
        self.session.move_backward(self.session.debugger.step_back)

    @backward
    def run_backward(self) -> None:
        self.session.move_backward(self.session.debugger.resume_backward)

    @backward
    def return_to_last_write(self, location: int | str) -> None:
        self.session.move_backward(lambda: self.session.debugger.return_to_last_write(location))

    @change
    def set_speed(self, speed: int | None) -> None:
        self.session.speed = None if speed is None else check_integer("speed", speed, 1)

    @passive
    def type_keys(self, text: str) -> None:
        """The Enter key sends CR, which a terminal's driver would turn into LF."""
        self.session.console.keys += encode_text(text.replace("\r", "\n"))
        self.session.is_frame_due |= self.session.activity == "stopped"

    # Breakpoints

    @change
    def add_breakpoint(
        self, location: str | tuple[str, int], condition: str = "", is_watchpoint: bool = False
    ) -> None:
        """`location` is a file and a line, or a text as the debugger's `break` and `watch` take."""
        session = self.session
        position = location.strip() if isinstance(location, str) else SourcePosition(*location)
        item = UserBreakpoint(position, condition.strip(), is_watchpoint)
        session.breakpoints.add_item(item, session.debugger, session.current_files)
        session.is_frame_due = True

    @change
    def delete_breakpoint(self, number: int) -> None:
        self.session.breakpoints.delete_item(number, self.session.debugger)
        self.session.is_frame_due = True

    # State

    @passive
    def show_memory(self, first: int, count: int) -> None:
        check_integer("first", first, 0, isa.WORD)
        end = first + min(check_integer("count", count, 0), MAX_ROW_COUNT)
        self.session.view.addresses = range(first, min(end, isa.MEMORY_WORDS))
        self.session.is_frame_due = True

    @passive
    def resolve_address(self, text: str) -> int:
        evaluator, text = self.session.debugger.evaluator, text.strip()
        value = convert_cell_text(text, "hex", 0, evaluator.machine.program)
        return evaluator.evaluate(value)

    @passive
    def follow_pointer(self, address: int) -> int:
        """Return the target of a PC-relative instruction, or else the word itself."""
        machine = self.session.debugger.machine
        word, program = machine[address], machine.program
        spec = program.extensions.instruction_set.decode_word(word)
        is_code = program.get_kind(address) in (INSTRUCTION, UNKNOWN)
        target = get_target_address(spec, word, address) if spec and is_code else None
        return word if target is None else target

    @passive
    def add_watch(self, text: str) -> None:
        self.session.debugger.evaluator.inspect_expression(text := text.strip())
        self.delete_watch(text)
        self.session.view.expressions.append(text)

    @passive
    def delete_watch(self, text: str) -> None:
        with suppress(ValueError):
            self.session.view.expressions.remove(text)
        self.session.is_frame_due = True

    @change
    def assign_value(self, target: int | str, text: str, notation: str) -> None:
        session = self.session
        self._check_loaded()
        value = convert_cell_text(text, notation, target, session.debugger.machine.program)
        session.debugger.assign_value(target, value)
        session.report_stop()

    @stop
    def find_last_write(self, location: int | str) -> dict[str, Any]:
        debugger = self.session.debugger
        program = debugger.machine.program
        with self.session.track_activity("searching"):
            write = debugger.find_last_write(location)
        if write is None:
            message = f"No instruction has written {program.format_location(location)} in this run"
            return {"message": message, "isFound": False}
        position = get_position(program, write.writer_address)
        return {"message": describe_write(program, write), "isFound": True, "position": position}

    def _check_loaded(self) -> None:
        if not self.session.loaded:
            raise Error("no program is loaded")

    # The datapath

    @stop
    def record_instruction(self, needs_machine: bool = False) -> dict[str, Any]:
        """Return the cycles of the next instruction, with the machine's data if that is new."""
        session = self.session
        self._check_loaded()
        self.pause()
        if not self._hardware or self._hardware.debugger is not session.debugger:
            self._hardware, needs_machine = HardwareCopy(session.debugger, "amaranth"), True
        session.queue_keys()
        return {
            "stopCount": session.stop_count,
            "machine": self._hardware.describe_machine() if needs_machine else None,
            "cycles": self._hardware.record_step(session.console.get_recent_output()),
        }

    @forward
    def step_instruction(self, is_backward: bool, is_system_visible: bool) -> dict[str, Any]:
        """Step the loaded program even if its source has changed, and record what is next."""
        session, debugger = self.session, self.session.debugger
        was_visible, debugger.is_system_visible = debugger.is_system_visible, is_system_visible
        try:
            if is_backward:
                event = session.move_backward(debugger.step_back)
            else:
                event = session.move_forward(debugger.step_into)
        finally:
            debugger.is_system_visible = was_visible
        debugger.last_stop = event._replace(caller_address=debugger.find_caller_address())
        return self.record_instruction() | {"stop": describe_stop(debugger.machine.program, event)}

    @stop
    def export_cycles(self, cycle_count: int, is_waveform: bool) -> dict[str, str]:
        self._check_loaded()
        self.pause()
        self.session.queue_keys()
        hardware = HardwareCopy(self.session.debugger, "compiled")
        return hardware.export_cycles(cycle_count, is_waveform)
