"""What the panels show of a machine, as JSON. Nothing here moves the machine."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from lc3hw import isa
from lc3hw.errors import UsageError
from lc3hw.extensions.device import iterate_addresses
from lc3hw.sim.debugger.call_stack import CallStack
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.stop_event import StopEvent, WatchedWrite
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.runtime.machine import Machine
from lc3hw.toolchain.objects.image import INSTRUCTION, UNKNOWN
lazy from lc3hw.sim.runtime.screenshot import encode_screenshot

FRAME_POINTER = 5
MAX_ROW_COUNT = 200  #: of the memory panel
MAX_WATCHED_WORD_COUNT = 32  #: shown for one expression
MAX_FRAME_COUNT = 200  #: shown of the call stack
STACK_OFFSETS = range(-1, 12)  #: of the words shown around R6
FRAME_OFFSETS = range(-2, 6)  #: of the words shown around R5
_ESCAPES = {0x09: r"\t", 0x0A: r"\n", 0x0D: r"\r", 0x1B: r"\e", 0x20: "' '"}


def format_character(word: int) -> str:
    return _ESCAPES.get(word, chr(word) if 0x20 < word < 0x7F else "")


def get_position(program: LoadedProgram, address: int) -> tuple[str, int] | None:
    line = program.find_line(address)
    return (line.file, line.number) if line else None


def format_position(program: LoadedProgram, address: int) -> str:
    line = program.find_line(address)
    return f"x{address:04X}" + (f" ({line.file}:{line.number})" if line else "")


def describe_write(program: LoadedProgram, write: WatchedWrite) -> str:
    location, old_value, new_value, writer_address = write
    change = "" if old_value is None else f" from x{old_value:04X}"
    instruction = program.format_instruction(program.get_word(writer_address), writer_address)
    return (
        f"{program.format_location(location)} was set{change} to x{new_value:04X} "
        f"by {instruction} at {format_position(program, writer_address)}"
    )


def describe_stop(program: LoadedProgram, event: StopEvent) -> dict[str, Any]:
    """Return the status bar's message and, for an exception, what to show at its line."""
    reason, where = event.reason, format_position(program, event.address)
    message, problem = f"Paused at {where}", None
    if event.error:
        message = str(event.error)
    elif writes := [hit.write for hit in event.hits if hit.write]:
        message = f"Watchpoint: {describe_write(program, writes[0])}"
    elif event.hits:
        message = f"Breakpoint at {where}"
    elif event.kind == "entry":
        message = f"Ready at {where}"
    elif reason and reason.kind != "cancelled":
        message = f"{reason.cause} at {format_position(program, reason.address)}"
        message = message[0].upper() + message[1:]
    if reason and reason.kind == "exception":
        notes = [
            f"{text} at {format_position(program, address)}"
            for text, address in reason.events
            if address is not None and address != reason.address
        ]
        notes += [f"help: {reason.help_text}"] if reason.help_text else []
        position = get_position(program, reason.address) or get_position(program, event.address)
        problem = {"message": reason.cause.rstrip(","), "notes": notes, "position": position}
    return {"kind": event.kind, "message": message, "problem": problem}


def describe_call_stack(program: LoadedProgram, frames: CallStack) -> dict[str, Any]:
    rows = [
        {
            "name": f"{name or '?'} (interrupt)" if is_interrupt else name or "?",
            "address": address,
            "position": get_position(program, address),
        }
        for name, address, is_interrupt in frames[:MAX_FRAME_COUNT]
    ]
    return {"frames": rows, "isComplete": len(rows) == len(frames) and bool(frames[-1].name)}


class MachineView:
    """Holds what one tab has chosen to look at."""

    def __init__(self) -> None:
        self.addresses = range(isa.USER_SPACE, isa.USER_SPACE + 40)  #: of the memory panel
        self.expressions: list[str] = []
        self.sent_pixels: Sequence[int] | None = None

    def describe_machine(self, debugger: Debugger, is_running: bool) -> dict[str, Any]:
        machine, state = debugger.machine, debugger.machine.state
        changes = () if is_running else debugger.last_stop.changes
        old_values = {change.location: change.old_value for change in changes}

        def describe_word(location: int | str) -> dict[str, Any]:
            word = machine[location]
            return {"location": location, "word": word, "old": old_values.get(location)}

        def describe_row(address: int) -> dict[str, Any]:
            row, program = describe_word(address), machine.program
            kind = program.get_kind(address)
            return row | {
                "label": program.labels.get(address) or _get_device_name(machine, address),
                "character": format_character(row["word"]),
                "instruction": program.format_instruction(row["word"], address),
                "isCode": kind in (INSTRUCTION, UNKNOWN) or address == state.pc,
            }

        return {
            "instructionCount": state.instructions,
            "registers": list(map(describe_word, machine.registers)),
            "conditionCodes": isa.format_condition_codes(state.psr),
            "mode": f"{'user' if state.user else 'supervisor'}, priority {state.priority}",
            "memory": list(map(describe_row, self.addresses)),
            "stack": list(map(describe_word, _get_stack_addresses(state.registers))),
            "watches": [_describe_watch(debugger, text, old_values) for text in self.expressions],
            "screen": self._describe_screen(machine),
        }

    def _describe_screen(self, machine: Machine) -> dict[str, Any] | None:
        """Return None if there is no screen. The image is left out while it is unchanged."""
        if not (framebuffer := machine.extensions.framebuffer):
            return None
        address, width, height = framebuffer
        pixels, image = machine.state.memory[address : address + width * height], None
        if pixels != self.sent_pixels:
            self.sent_pixels = pixels
            image = b64encode(encode_screenshot(machine.state.memory, framebuffer)).decode()
        return {"image": image}


def _get_device_name(machine: Machine, address: int) -> str:
    devices = machine.state.architecture.devices if address >= isa.DEVICE_SPACE else ()
    registers = (register for device in devices for register in iterate_addresses(device))
    return next((name for name, addresses in registers if address in addresses), "")


def _get_stack_addresses(registers: Sequence[int]) -> list[int]:
    stack_pointer, frame_pointer = registers[isa.SP], registers[FRAME_POINTER]
    addresses = [stack_pointer + offset for offset in STACK_OFFSETS if stack_pointer]
    addresses += [frame_pointer + offset for offset in FRAME_OFFSETS if frame_pointer]
    if abs(frame_pointer - stack_pointer) < len(STACK_OFFSETS):  # else R6 comes first
        addresses.sort()
    return [address for address in dict.fromkeys(addresses) if 0 <= address < isa.MEMORY_WORDS]


def _describe_watch(
    debugger: Debugger, text: str, old_values: dict[int | str, int]
) -> dict[str, Any]:
    try:
        values = debugger.evaluator.inspect_expression(text)[: MAX_WATCHED_WORD_COUNT + 1]
    except UsageError as error:
        return {"text": text, "error": str(error)}
    return {
        "text": text,
        "words": [word for _, word in values[:MAX_WATCHED_WORD_COUNT]],
        "isCut": len(values) > MAX_WATCHED_WORD_COUNT,
        "isChanged": any(location in old_values for location, _ in values),
    }
