"""Formats the debugger's state and stop events as lines of text. Nothing here moves the machine."""

from collections.abc import Iterator, Sequence

from lc3hw import isa
from lc3hw.sim.debugger.breakpoints import BreakpointSpec
from lc3hw.sim.debugger.call_stack import CallStack
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.stop_event import BreakpointHit, StopEvent, ValueChange
from lc3hw.sim.debugger.values import PRINTABLE, format_named_value, format_psr, format_value
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.toolchain.objects.image import UNKNOWN

MAX_MEMORY_CHANGE_COUNT = 8  #: listed at a stop
MIN_FOLDED_FRAME_COUNT = 100  #: a recursion that repeats for this many frames is one line


def format_title(spec: BreakpointSpec) -> str:
    return f"{'watch' if spec.is_watchpoint else 'breakpoint'} {spec.number}"


class DebuggerFormatter:
    def __init__(self, debugger: Debugger) -> None:
        self.debugger = debugger

    @property
    def program(self) -> LoadedProgram:
        return self.debugger.machine.program

    def format_line(self, address: int) -> str:
        """Return the source of `address`, and the instruction if that is missing or outdated."""
        word = self.debugger.machine[address]
        text = self.program.format_instruction(word, address)
        if not (line := self.program.find_line(address)):
            return f"{self.program.format_location(address)}  {text}"
        source = f"x{address:04X}  {line.file}:{line.number}  {line.text.expandtabs().strip()}"
        if word != self.program.get_word(address):
            return f"{source}  [now {text}]"
        return f"{source}  [{text}]" if self.program.get_kind(address) == UNKNOWN else source

    def format_stop(self, event: StopEvent) -> Iterator[str]:
        """Yield why the move stopped, what it changed and which instruction is next."""
        if event.error:
            yield event.error.report()
        for hit in event.hits:
            yield from self._format_hit(hit)
        if event.reason:
            yield event.reason.describe(self.program)
        if event.kind == "input":
            yield "give it some with `input TEXT`"
        if event.kind == "returned":
            yield f"{self.debugger.config.call} returned"
        yield from self._format_changes(event.changes)
        has_jumped = any(change.location == "PC" for change in event.changes)
        if (event.kind != "assignment" or has_jumped) and not self.debugger.has_returned:
            if event.caller_address is not None:
                yield f"in {self.format_line(event.caller_address)}"
            yield f"=> {self.format_line(event.address)}"

    def _format_hit(self, hit: BreakpointHit) -> Iterator[str]:
        if hit.write is None:
            yield f"breakpoint {hit.number}"
            return
        location, old_value, new_value, writer_address = hit.write
        yield f"watch {hit.number}: {self._format_write(location, old_value, new_value)}"
        yield f"   by {self.format_line(writer_address)}"

    def _format_write(self, location: int | str, old_value: int | None, new_value: int) -> str:
        prefix = "" if old_value is None else f"x{old_value:04X} -> "
        return f"{self.program.format_location(location)}: {prefix}{format_value(new_value)}"

    def _format_changes(self, changes: Sequence[ValueChange]) -> Iterator[str]:
        stores = [change for change in changes if isinstance(change.location, int)]
        for location, old, new in changes[: len(changes) - len(stores) + MAX_MEMORY_CHANGE_COUNT]:
            if location == "PSR" and (old ^ new) & ~isa.PSR_CC.mask:
                yield f"   PSR: x{old:04X} -> {format_psr(new)}"
            elif location == "PSR":
                yield f"   CC: {' -> '.join(map(isa.format_condition_codes, (old, new)))}"
            elif location != "PC":
                yield f"   {self._format_write(location, old, new)}"
        if (omitted_count := len(stores) - MAX_MEMORY_CHANGE_COUNT) > 0:
            yield f"   and {omitted_count:,} more words, up to x{stores[-1].location:04X}"

    def format_breakpoint(self, spec: BreakpointSpec) -> str:
        text = f"{format_title(spec)}: {spec.location}"
        if spec.condition:
            text += f" if {spec.condition}"
        if spec.address is not None:
            text += f", at x{spec.address:04X}"
            if not spec.is_watchpoint and (line := self.program.find_line(spec.address)):
                text += f" ({line.file}:{line.number})"
        return text

    def format_registers(self) -> Iterator[str]:
        state = self.debugger.machine.state
        cells = [f"R{index} {format_value(word):<18}" for index, word in enumerate(state.registers)]
        for row in range(4):
            yield f"{cells[row]}  {cells[row + 4]}".rstrip()
        yield f"PC {f'x{state.pc:04X}':<18}  PSR {format_psr(state.psr)}"
        cycles = f", {state.cycles:,} cycles" if self.debugger.machine.config.is_hardware else ""
        yield f"{state.instructions:,} instructions{cycles}"

    def format_expression(self, text: str) -> Iterator[str]:
        for location, word in self.debugger.evaluator.inspect_expression(text):
            name = self.program.format_location(location)
            yield f"{name} = {format_named_value(name, word)}"

    def format_stack(self, word_count: int) -> Iterator[str]:
        """Yield the words from R6 up, with the registers that point at them and any call."""
        machine = self.debugger.machine
        top, frame = machine["R6"], machine["R5"]
        for address in range(top, min(top + word_count, isa.MEMORY_WORDS)):
            if top < isa.DEVICE_SPACE <= address:
                break
            pointers = " ".join(n for n, a in (("R5", frame), ("R6", top)) if a == address)
            word = machine[address]
            text = f"{pointers + ' ->' if pointers else '':>8} x{address:04X}  {format_value(word)}"
            site = word - 1 & isa.WORD
            is_call = isa.OPCODE(machine[site]) == isa.Opcode.JSR and self.program.find_image(site)
            yield f"{text:<36}  returns after {self.format_line(site)}" if is_call else text

    def format_memory(self, addresses: range) -> Iterator[str]:
        for start in addresses[::8]:
            words = self.debugger.machine.read(start, min(8, addresses.stop - start))
            text = "".join(chr(word) if word in PRINTABLE else "." for word in words)
            cells = " ".join(f"x{word:04X}" for word in words)
            yield f"x{start:04X}  {cells:<47}  {text}"

    def _format_margin(self, address: int | None) -> str:
        specs = self.debugger.breakpoints
        has_breakpoint = any(spec.address == address and not spec.is_watchpoint for spec in specs)
        is_current = address == self.debugger.last_stop.address
        return ("*" if has_breakpoint else " ") + ("=>" if is_current else "  ")

    def format_source(self, file: str, first_number: int, line_count: int) -> Iterator[str]:
        source_map = self.debugger.evaluator.source_map
        lines = source_map.lines_by_file[file][first_number - 1 :][:line_count]
        for number, text in enumerate(lines, first_number):
            address = source_map.addresses[file].get(number)
            margin, label = (
                self._format_margin(address),
                "" if address is None else f"x{address:04X}",
            )
            yield f"{margin} {label:<5} {number:>4}  {text.expandtabs()}".rstrip()

    def format_disassembly(self, addresses: range) -> Iterator[str]:
        labels = self.program.labels
        width = max(len(labels.get(address, "")) for address in addresses)
        for address in addresses:
            word, margin = self.debugger.machine[address], self._format_margin(address)
            label, text = labels.get(address, ""), self.program.format_instruction(word, address)
            yield f"{margin} x{address:04X}  x{word:04X}  {label:<{width}}  {text}"

    def format_call_stack(self, frames: CallStack) -> Iterator[str]:
        rows: list[tuple[int, str, int] | str] = []
        index = 0
        while index < len(frames):
            period, count = frames.find_repetition(index, MIN_FOLDED_FRAME_COUNT)
            if count:
                repeated = f"#{index - period}" + (f" to #{index - 1}" if period > 1 else "")
                rows.append(f"... {count:,} more frames that repeat {repeated}")
            else:
                name, address, is_interrupt = frames[index]
                rows.append(
                    (index, f"{name} (interrupt)" if is_interrupt else name or "?", address)
                )
            index += count or 1
        width = max(len(row[1]) for row in rows if isinstance(row, tuple))
        for row in rows:
            if isinstance(row, str):
                yield row
            else:
                yield f"#{row[0]:<2} {row[1]:<{width}}  {self.format_line(row[2])}"
        if frames[-1].name is None:
            yield "there may be more: `backtrace all` searches the whole run, until Ctrl-C"
