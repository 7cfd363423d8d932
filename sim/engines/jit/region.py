"""Joins translated instructions into one WebAssembly function: a region.

$fuel counts down the instructions left before `next_event_time`. Every loop tests that it will last
until the next test, so the region never overshoots and the interpreter takes the last few steps.
"""

from collections.abc import Container, Iterator, Mapping

from lc3hw.isa import WORD
from lc3hw.sim.backends import wasm
from lc3hw.sim.engines.jit import memory_layout as layout
from lc3hw.sim.engines.jit.control_flow import FlowGraph
from lc3hw.sim.engines.jit.loops import Loop
from lc3hw.sim.engines.jit.memory_layout import REGISTERS, emit_get_variable, emit_set_variable
from lc3hw.sim.engines.jit.translator import (
    UNLIKELY,
    SideExit,
    Translator,
    get_result_for_cc,
    is_irregular_cc,
)
from lc3hw.sim.engines.jit.values import WasmValue

NEXT_EVENT_TIME = emit_get_variable("next_event_time")


class Region:
    """Machine code for some addresses, and the assumptions under which it is valid."""

    def __init__(
        self, number: int, flow: FlowGraph, translator: Translator, guarded: Container[int]
    ) -> None:
        """Stores to known addresses are checked only if those are `guarded`."""
        writer = RegionWriter(number, flow, translator, guarded)
        text = writer.emit_module()
        self.module, self.text_length = wasm.compile_module(text), len(text)
        self.number = number  #: in the table of functions
        self.code, self.members = flow.code, set(flow.code)
        self.entries = flow.entries  #: where it can be entered, in the order of their labels
        self.constants = {address: translator.memory[address] for address in translator.constants}
        self.patches = {a: bits for a, bits in translator.patches.items() if a in self.members}
        self.unguarded = writer.unguarded  #: stored to with no test of their guards


class RegionWriter:
    def __init__(
        self, number: int, flow: FlowGraph, translator: Translator, guarded: Container[int]
    ) -> None:
        self.number = number
        self.flow = flow
        self.translator = translator
        self.guarded = guarded
        self.unguarded: set[int] = set()
        self.selectors = {start: selector for selector, start in enumerate(flow.enclosing, 1)}
        self.pc = WasmValue(translator.choose_case, "(local.get $pc)", WORD)

    def emit_module(self) -> str:
        """The function returns 1 if the interpreter must run the next instruction, and else 0."""
        names = ["pc", "cc", "fuel", "entry_selector", *(f"r{n}" for n in range(8))]
        declarations = "".join(f"(local ${name} i32)" for name in names)
        body = f"{self.emit_prologue()} {self.emit_body()} {self.emit_epilogue()}"
        return f"""(module {wasm.format_imports(self.translator.variable_layout.memory_size)}
            (elem (i32.const {self.number}) $region)
            (func $region (result i32) {declarations} {body}))"""

    def emit_prologue(self) -> str:
        """Load the locals from memory."""
        cc = WasmValue(self.translator.choose_case, "(local.get $cc)", 0b111)
        return f"""(local.set $cc {emit_get_variable("cc")})
            (if {is_irregular_cc(cc).wat} (then (return (i32.const 1))))
            (local.set $cc {get_result_for_cc(cc).wat})
            (local.set $pc {emit_get_variable("pc")})
            (local.set $fuel (i32.sub {NEXT_EVENT_TIME} {emit_get_variable("instructions")}))
            {"".join(f"(local.set $r{n} {REGISTERS.load(n)})" for n in range(8))}"""

    def emit_body(self) -> str:
        """At a bailout, the upper half of $pc is minus the fuel of the instructions not run."""
        label = f"(i32.sub {layout.ENTRIES.load(self.pc)} (i32.const {self.number << 16}))"
        dispatch = self.emit_switch(label, dict(enumerate(self.flow.entries)), (), "$exit")
        blocks = " ".join(self.emit_sequence(self.flow.body, dispatch))
        crossing_count = f"(i32.add {emit_get_variable('crossing_count')} (i32.const 1))"
        is_out_of_fuel = self.emit_fuel_test(*self.flow.entries)
        return f"""(block $done (result i32) (block $out_of_fuel (block $bailout
            (block $exit (loop $dispatch (br_if $out_of_fuel {is_out_of_fuel}) {blocks}))
                {layout.IS_JUMP_TARGET.store(self.pc, "(i32.const 1)")}
                {emit_set_variable("crossing_count", crossing_count)}
                (br $done (i32.const 0)))
            (local.set $fuel (i32.sub (local.get $fuel) (i32.shr_s (local.get $pc) (i32.const 16))))
            (local.set $pc (i32.and (local.get $pc) (i32.const {WORD})))
            {layout.IS_JUMP_TARGET.store(self.pc + 1 & WORD, "(i32.const 1)")})
            (i32.const 1))"""

    def emit_fuel_test(self, *starts: int) -> str:
        length = max(self.flow.path_lengths[start] for start in starts)
        return f"(i32.lt_s (local.get $fuel) (i32.const {length}))"

    def emit_epilogue(self) -> str:
        """Store the locals to memory."""
        count = f"(i32.sub {NEXT_EVENT_TIME} (local.get $fuel))"
        return f"""{"".join(REGISTERS.store(n, f"(local.get $r{n})") for n in range(8))}
            {emit_set_variable("cc", self.translator.codes.wat)}
            {emit_set_variable("pc", self.pc.wat)} {emit_set_variable("instructions", count)}"""

    def emit_sequence(self, items: list[int | Loop], prologue: str) -> Iterator[str]:
        """Emit `prologue`, then `items`, each of which can be the target of a forward branch."""
        for item in reversed(items):
            yield f"block $to{item.head if isinstance(item, Loop) else item}"
        yield prologue
        for item in items:
            yield "end"
            yield from self.emit_loop(item) if isinstance(item, Loop) else self.emit_block(item)

    def emit_loop(self, loop: Loop) -> Iterator[str]:
        """A WebAssembly loop has one entry, so an irreducible one dispatches on a selector."""
        prologue = ""
        if entries := self.flow.secondary_entries.get(loop):
            first = self.selectors[loop.head]
            cases = {self.selectors[target] - first: target for target in entries}
            selector = f"(i32.sub (local.get $entry_selector) (i32.const {first}))"
            dispatch = self.emit_switch(
                selector, cases, self.flow.enclosing[loop.head], f"$to{loop.head}"
            )
            prologue = f"(if (local.get $entry_selector) (then {dispatch}))"
        yield f"loop $again{loop.head}"
        yield from self.emit_sequence(loop.body, prologue)
        yield "end"

    def emit_switch(
        self, index: str, cases: Mapping[int, int], loops: tuple[Loop, ...], default_label: str
    ) -> str:
        """Branch to the address that `cases` has for `index`."""
        table, stubs = [default_label] * (max(cases) + 1), []
        for case, target in cases.items():
            selector, label = self.find_route(loops, target)
            table[case] = f"$case{case}" if selector else label
            if selector:
                stubs.append((table[case], f"end {selector} (br {label})"))
        blocks = " ".join(f"block {name}" for name, _ in reversed(stubs))
        jump = f"(br_table {' '.join(table)} {default_label} {index})"
        return " ".join([blocks, jump, *(stub for _, stub in stubs)])

    def find_route(self, loops: tuple[Loop, ...], target: int) -> tuple[str, str]:
        """Return the code that sets $entry_selector, if any, and the label to branch to."""
        entered = [loop for loop in self.flow.enclosing[target] if loop not in loops]
        if entered:
            loop, label = entered[0], f"$to{entered[0].head}"
        elif headed := self.flow.find_loop_by_head(target):
            loop, label = headed, f"$again{target}"
        else:
            return "", f"$to{target}"
        if loop not in self.flow.secondary_entries:
            return "", label
        selector = 0 if target == loop.head else self.selectors[target]
        return f"(local.set $entry_selector (i32.const {selector}))", label

    def emit_block(self, start: int) -> Iterator[str]:
        loops, block = self.flow.enclosing[start], self.flow.get_block(start)
        if self.flow.find_loop_by_head(start):
            yield emit_side_exit(self.emit_fuel_test(start), start, "$out_of_fuel")
        # The whole block is charged at once, and a bailout refunds what was not run.
        yield f"(local.set $fuel (i32.sub (local.get $fuel) (i32.const {len(block)})))"
        for address in block:
            for part in self.flow.code[address]:
                if isinstance(part, str):
                    yield part
                elif isinstance(part, SideExit):
                    yield self.emit_bailout(part, address | address - block.stop << 16)
                elif address == block[-1]:
                    yield self.emit_goto(loops, address, part.target)

    def emit_bailout(self, side_exit: SideExit, exit_code: int) -> str:
        address = side_exit.store_to
        if address is None or address in self.guarded or address in self.translator.constants:
            return emit_side_exit(side_exit.condition, exit_code, "$bailout")
        self.unguarded.add(address)
        return ""

    def emit_goto(self, loops: tuple[Loop, ...], source: int, target: int | None) -> str:
        if target is None:
            guesses = (
                f"(if (i32.eq (local.get $pc) (i32.const {guess}))"
                f"(then {self.emit_goto(loops, source, guess)}))"
                for guess in self.flow.successors[source]
            )
            return "".join(guesses) + "(br $dispatch)"
        if target not in self.flow.code:
            return f"(local.set $pc (i32.const {target})) (br $exit)"
        return "{} (br {})".format(*self.find_route(loops, target))


def emit_side_exit(condition: str, pc: int, label: str) -> str:
    return f"{condition} {UNLIKELY} if (local.set $pc (i32.const {pc})) (br {label}) end"
