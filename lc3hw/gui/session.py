"""One tab's machine: loading it, moving it, and publishing frames that describe it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from lc3hw.errors import Error
from lc3hw.gui.breakpoints import BreakpointList
from lc3hw.gui.console import BrowserConsole
from lc3hw.gui.machine_view import (
    MAX_FRAME_COUNT,
    MachineView,
    describe_call_stack,
    describe_stop,
    get_position,
)
from lc3hw.gui.program import ProgramSources, describe_settings
from lc3hw.gui.worker import RequestKind, Worker
from lc3hw.gui.workspace import Workspace
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.run_control import RunControl
from lc3hw.sim.debugger.stop_event import StopEvent
from lc3hw.sim.runtime.run_config import RunConfig
from lc3hw.toolchain.assembler.assembly import assemble

FRAME_SECONDS = 0.05  #: between the frames of a run
SILENT_FRAME_SECONDS = 0.25  #: between them while the program has no output
CALL_STACK_TIMEOUT = 2.0
TYPING_PAUSE_SECONDS = 0.4
MAX_ANIMATED_SPEED = 30  #: steps a second, up to which a run draws every step
EMPTY_PROGRAM = ".ORIG x3000\n.BLKW 1\n.END"  #: what the panels show until one is loaded


class Session:
    """It outlasts a reload of its tab. Only the worker's thread may call its methods."""

    def __init__(self, workspace: Workspace, config: RunConfig) -> None:
        self.config = config
        self.sources = ProgramSources(workspace)
        self.names: Sequence[str] = workspace.programs  #: of the program's files
        self.loaded: dict[str, str | bytes] = {}  #: by name, what the machine was loaded from
        self.is_stale = False  #: whether loading now would give another program
        self.load_error: Error | None = None
        self.breakpoints, self.view = BreakpointList(), MachineView()
        self.speed: int | None = None
        self.console = BrowserConsole(self._poll_requests)
        self.control = RunControl(
            self.console, on_wait=self._start_wait, on_progress=self._report_progress
        )
        self.debugger = Debugger([assemble(EMPTY_PROGRAM, "")], control=self.control)

        self.send_event: Callable[[str, Any], None] | None = None  #: set while a tab is connected
        self.is_frame_drawn = True  #: the tab sets this, so that a run never gets ahead of it
        self.is_frame_due = False
        self.activity = "stopped"  #: or running, waiting or searching
        self.is_run_interrupted = False  #: by a request, after which the run continues
        self._was_cancelled = False
        self._caller_address: int | None = None  #: while waiting
        self.stop_count = 0  #: identifies the machine's position
        self._is_load_due = self._is_call_stack_due = self._is_finding_call_stack = False
        self._move_start_time = self._frame_time = self._search_seconds = 0.0
        self.worker = Worker(self._finish_request, self._run_idle_tasks)

    # Loading

    @property
    def current_files(self) -> list[str]:
        """The files whose lines in the editor are those of the loaded program."""
        system = [image.name for image in self.debugger.machine.program.system]
        return system if self.is_stale else [*self.loaded, *system]

    @property
    def is_in_progress(self) -> bool:
        """Whether loading again would discard a run that the user may want to continue."""
        return self.activity != "stopped" or self.debugger.last_stop.kind not in ("entry", "halt")

    def load_program(self, names: Sequence[str]) -> None:
        """Start again with the files `names`. If that fails, the old machine stays."""
        self.names, self.is_stale, self.is_frame_due = names, True, True
        self.is_run_interrupted = self._is_load_due = False
        if not names:
            raise Error("there is no program: open a file or an example")
        try:
            contents = {name: self.sources.read_content(name) for name in names}
            images = self.sources.load_images(contents, self.config.extensions)
            debugger = Debugger(images, self.config, self.control)
        except Error as error:
            self.load_error = error
            raise
        debugger.is_system_visible = self.debugger.is_system_visible
        self.debugger, self.loaded, self.is_stale, self.load_error = debugger, contents, False, None
        self.breakpoints.install_all(debugger, self.current_files)
        self.console.take_keys()
        self.report_stop()

    def check_sources(self) -> None:
        was_stale = self.is_stale
        self.is_stale = list(self.loaded) != list(self.names) or self.sources.has_changed(
            self.loaded
        )
        if was_stale and not self.is_stale:  # an edit was undone
            self.load_error = None
            self.debugger.breakpoints.delete_breakpoints()
            self.breakpoints.install_all(self.debugger, self.current_files)
        self.is_frame_due |= was_stale != self.is_stale
        self._is_load_due = self.is_stale

    def prepare_move(self, active_name: str | None, restarts_after_halt: bool = False) -> None:
        """Load the program if it has changed. Between runs, a lone file gives way to the active."""
        self.check_sources()
        is_other_file = active_name and active_name not in self.names
        is_between_runs = self.is_stale or not self.is_in_progress
        has_halted = self.debugger.last_stop.kind == "halt"
        if active_name and is_other_file and len(self.names) < 2 and is_between_runs:
            self.load_program([active_name])
        elif self.is_stale or not self.loaded or restarts_after_halt and has_halted:
            self.load_program(self.names)

    # Moving

    @contextmanager
    def track_activity(self, activity: str) -> Iterator[None]:
        """Within the block, requests are polled and frames are published."""
        self.activity, self._move_start_time = activity, time.monotonic()
        self._frame_time = self._move_start_time  # a short move needs no frame before its stop
        self.control.is_cancel_requested = self.is_run_interrupted = False
        self.control.speed = self.debugger.machine.extensions.speed
        try:
            yield
        finally:
            self.activity, self.is_frame_due = "stopped", True
            self._was_cancelled = self.worker.next_kind is RequestKind.STOP
            self.control.is_cancel_requested = False

    def move_forward(self, move: Callable[[], StopEvent]) -> StopEvent:
        with self.track_activity("running"):
            self.queue_keys()
            event = move()
        self.report_stop()
        return event

    def move_backward(self, move: Callable[[], StopEvent]) -> StopEvent:
        with self.track_activity("searching"):
            event = move()
        self.report_stop()
        return event

    def run_program(self) -> None:
        event = self.move_forward(self._resume)
        is_cancelled = event.kind in ("cancelled", "step")
        self.is_run_interrupted = is_cancelled and self.worker.next_kind is RequestKind.CHANGE

    def _resume(self) -> StopEvent:
        debugger, speed = self.debugger, self.speed
        is_at_entry = debugger.last_stop.kind == "entry"
        if speed is None or speed > MAX_ANIMATED_SPEED:
            self.control.speed = speed or self.control.speed
            return debugger.resume_from_entry() if is_at_entry else debugger.resume()
        while (event := debugger.step_into()).kind == "step":
            self.activity, self.stop_count = "animating", self.stop_count + 1
            deadline, self._is_call_stack_due = time.monotonic() + 1 / speed, True
            self._publish_frame()
            self._publish_call_stack(timeout=1 / speed)
            while (remaining := deadline - time.monotonic()) > 0:
                self.worker.wait_for_request(remaining)
                if self.worker.poll_requests(0, is_forward=True):
                    return event
                if self.is_frame_due:
                    self._publish_frame()
            self.queue_keys()
            self.activity, self._frame_time = "running", time.monotonic()
        return event

    def queue_keys(self) -> None:
        if keys := self.console.take_keys():
            self.debugger.queue_keys(keys)

    def report_stop(self) -> None:
        self.console.rewind_output(self.debugger.output_count)
        self.stop_count += 1
        self.is_frame_due = self._is_call_stack_due = True

    def _report_progress(self, instruction_count: int) -> None:
        if self._is_finding_call_stack:
            if self.worker.next_kind:
                self.debugger.cancel_move()
        elif self.activity != "stopped":
            if self.activity == "waiting":
                self.activity, self.is_frame_due = "running", True
            has_output = self.console.has_update or self.debugger.machine.extensions.framebuffer
            if has_output or time.monotonic() - self._frame_time > SILENT_FRAME_SECONDS:
                self.is_frame_due = True
            self._poll_requests()

    def _start_wait(self) -> None:
        self.activity = "stopped"  # the search must publish nothing
        self._caller_address = self.debugger.find_caller_address()
        self.activity, self.is_frame_due, self._frame_time = "waiting", True, 0
        self.stop_count += 1

    def _poll_requests(self) -> None:
        if self.worker.poll_requests(self._move_start_time, self.activity != "searching"):
            self.debugger.cancel_move()
        is_time = time.monotonic() - self._frame_time > FRAME_SECONDS
        if self.is_frame_due and self.is_frame_drawn and is_time:
            self._publish_frame()

    # Publishing

    def _finish_request(self) -> None:
        while self.is_run_interrupted and self.worker.next_kind is None:
            self.run_program()
        # The request that ended a move may replace the program, so that stop is not shown.
        is_superseded, self._was_cancelled = self._was_cancelled and self.worker.next_kind, False
        if self.is_frame_due and not (self.is_run_interrupted or is_superseded):
            self._publish_frame()

    def redraw_all(self) -> None:
        self.console.request_redraw()
        self.view.sent_pixels = None
        self.is_frame_drawn = True
        self.report_stop()

    def _publish_frame(self) -> None:
        if send_event := self.send_event:
            self.is_frame_due = self.is_frame_drawn = False
            self._frame_time = time.monotonic()
            send_event("frame", self._describe_frame())

    def _describe_frame(self) -> dict[str, Any]:
        debugger, activity = self.debugger, self.activity
        if activity == "searching":  # the machine is somewhere in its past
            return {"activity": activity}
        machine, event = debugger.machine, debugger.last_stop
        is_at_stop = activity in ("stopped", "animating")
        caller_address = event.caller_address if is_at_stop else self._caller_address
        address = machine.state.pc if caller_address is None else caller_address
        position = get_position(machine.program, address) if activity != "running" else None
        return {
            "activity": activity,
            "stopCount": self.stop_count,
            "stop": describe_stop(machine.program, event),
            "address": address,
            "position": position if position and position[0] in self.current_files else None,
            "names": self.names,
            "isLoaded": bool(self.loaded),
            "isStale": self.is_stale,
            "isInProgress": self.is_in_progress,
            "loadError": self.load_error and describe_error(self.load_error),
            "note": machine.entry_note,
            "settings": describe_settings(self.config)
            | {"isSystemVisible": debugger.is_system_visible, "speed": self.speed},
            "breakpoints": [item.to_json() for item in self.breakpoints.items],
            "output": self.console.take_update(is_running=activity == "running"),
            "keyCount": len(self.console.keys) + machine.state.unread_key_count,
            **self.view.describe_machine(debugger, is_running=not is_at_stop),
        }

    def _run_idle_tasks(self) -> None:
        """Before a run has begun, the machine follows the text as it is typed."""
        is_load_due = self._is_load_due and self.debugger.last_stop.kind == "entry"
        if is_load_due and not self.worker.wait_for_request(TYPING_PAUSE_SECONDS):
            with suppress(Error):  # the frame has it
                self.load_program(self.names)
            self._publish_frame()
        # A search takes a while to interrupt, so a long one waits until the user stops stepping.
        if not self.worker.wait_for_request(min(self._search_seconds, TYPING_PAUSE_SECONDS)):
            self._publish_call_stack()

    def _publish_call_stack(self, timeout: float = CALL_STACK_TIMEOUT) -> None:
        """The search may be long, so any request interrupts it."""
        if self._is_call_stack_due and self.loaded and (send_event := self.send_event):
            self._is_finding_call_stack, start_time = True, time.monotonic()
            try:
                frames = self.debugger.get_call_stack(MAX_FRAME_COUNT, timeout)
            finally:
                self._is_finding_call_stack = False
            if frames[-1].name or not self.worker.next_kind:
                self._is_call_stack_due, self._search_seconds = False, time.monotonic() - start_time
                send_event("callStack", describe_call_stack(self.debugger.machine.program, frames))


def describe_error(error: Error) -> dict[str, Any]:
    """Return the first error of `error`, and its position if it has one."""
    first, *others = [item for item in error.diagnostics if item.severity == "error"]
    position = (first.file, first.span.line + 1) if first.file else None
    prefix = f"{position[0]}:{position[1]}: " if position else ""
    details = [first.message, first.span.label, "" if position else first.help]
    suffix = f" (and {len(others)} more)" if others else ""
    return {"message": prefix + ": ".join(filter(None, details)) + suffix, "position": position}
