"""The WebAssembly function that clocks a design: a block for each state, and jumps between them."""

from collections.abc import Mapping, Sequence

from lc3hw.sim.backends.netlist.circuit import ONE, ZERO, get_min_value, is_constant
from lc3hw.sim.backends.netlist.expressions import (
    SLOT_BYTES,
    STORES,
    ExpressionEmitter,
    NetlistLayout,
)
from lc3hw.sim.backends.netlist.netlist import Netlist
from lc3hw.sim.backends.netlist.specialise import (
    ClockEdge,
    ConditionalEdge,
    ProbeLogic,
    StateLogic,
    order_states,
)


class FunctionEmitter:
    """Emits `run(cycles)`, which writes each probe's rows to its range of `buffers`.

    It stops early if one is full, and returns the remaining cycle count, then the end address of
    each probe's rows.
    """

    def __init__(
        self,
        netlist: Netlist,
        layout: NetlistLayout,
        state_index: int,
        logic_by_state: Mapping[int, StateLogic],
        buffers: Sequence[range],
    ) -> None:
        self.netlist = netlist
        self.layout = layout
        self.state_index = state_index
        self.logic_by_state = logic_by_state
        self.buffers = buffers
        self.order = order_states(logic_by_state, netlist.state_elements[state_index].init)
        self.scopes: list[ExpressionEmitter] = []

    def emit_function(self) -> str:
        order = self.order
        # A forward jump exits the block that ends where the target state begins. A backward jump
        # restarts the dispatch loop, which tests first for the initial state, the usual target.
        body = [f"block $state{state}" for state in reversed(order)]
        body.append(f"(br_if $state{order[0]} (i32.eq (local.get $state) (i32.const {order[0]})))")
        body.append(self._emit_jump_table(order))
        for position, state in enumerate(order):
            body += ["end", *self._emit_state(state, order[position + 1 :])]

        rows = [f"$rows{number}" for number in range(len(self.buffers))]
        values = range(max(len(scope.locals) for scope in self.scopes))
        slot = f"offset={SLOT_BYTES * self.state_index} (i32.const 0)"
        return "\n".join(
            [
                '(func (export "run") (param $cycles i32)',
                f"(result i32{' i32' * len(rows)}) (local $state i32) (local $skipped i32)",
                *(f"(local {name} i32)" for name in rows),
                *(f"(local $v{number} i64)" for number in values),
                *(
                    f"(local.set {name} (i32.const {buffer.start}))"
                    for name, buffer in zip(rows, self.buffers, strict=True)
                ),
                f"(local.set $state (i32.load {slot}))",
                "block $stop (result i32) loop $dispatch",
                *body,
                "end unreachable end local.set $state",
                f"(i32.store {slot} (local.get $state))",
                "(i32.add (local.get $cycles) (local.get $skipped))",
                *(f"(local.get {name})" for name in rows),
                ")",
            ]
        )

    def _create_scope(self) -> ExpressionEmitter:
        self.scopes.append(ExpressionEmitter(self.netlist, self.layout))
        return self.scopes[-1]

    def _emit_jump_table(self, later_states: list[int]) -> str:
        labels = [
            f"$state{state}" if state in later_states else "$dispatch"
            for state in sorted(self.logic_by_state)
        ]
        return f"(br_table {' '.join(labels)} (local.get $state))"

    def _emit_state(self, state: int, later_states: list[int]) -> list[str]:
        logic = self.logic_by_state[state]
        code = [f"loop $again{state}"]
        for number, sample in enumerate(logic.samples):
            if sample.when != ZERO:
                code += self._emit_sample(sample, f"$rows{number}", self.buffers[number])
        scope = self._create_scope()
        tests = [] if logic.stop == ZERO else [scope.emit_condition(logic.stop)]
        code += scope.code
        for test in [*tests, "(i32.eqz (local.get $cycles))"]:
            code.append(f"(drop (br_if $stop (i32.const {state}) {test}))")
        code.append("(local.set $cycles (i32.sub (local.get $cycles) (i32.const 1)))")
        return [*code, *self._emit_edge(logic.edge, state, later_states), "end"]

    def _emit_sample(self, sample: ProbeLogic, rows: str, buffer: range) -> list[str]:
        outer, inner = self._create_scope(), self._create_scope()
        test = outer.emit_condition(sample.when)
        stores = [
            f"(i64.store16 offset={2 * column} (local.get {rows}) {inner.emit_word(value)})"
            for column, value in enumerate(sample.values)
        ]
        step = f"(local.set {rows} (i32.add (local.get {rows}) (i32.const {2 * len(stores)})))"
        is_full = f"(i32.gt_u (local.get {rows}) (i32.const {buffer.stop - 2 * len(stores)}))"
        skip = "(local.set $skipped (i32.add (local.get $skipped) (local.get $cycles)))"
        stop = f"(if {is_full} (then {skip} (local.set $cycles (i32.const 0))))"
        code = [*inner.code, *stores, step, stop]
        return code if sample.when == ONE else [*outer.code, test, "if", *code, "end"]

    def _emit_edge(
        self, edge: ClockEdge | ConditionalEdge, state: int, later_states: list[int]
    ) -> list[str]:
        scope = self._create_scope()
        if isinstance(edge, ConditionalEdge):
            test = scope.emit_condition((edge.wire,))
            if_one, if_zero = (self._emit_edge(branch, state, later_states) for branch in edge[1:])
            return [*scope.code, test, "if", *if_one, "end", *if_zero]

        # Everything is read, into the scope's locals, before anything is stored.
        effects = [
            f"(i64.store offset={SLOT_BYTES * index} (i32.const 0) {scope.emit_word(next_value)})"
            for index, (_, _, next_value) in edge.registers.items()
        ]
        for memory, enable, address, data in edge.writes:
            _, size = self.layout.memories[memory]
            store = (
                f"({STORES[size]} {scope.emit_address(memory, address)} {scope.emit_word(data)})"
            )
            effects.append(
                store if enable == ONE else f"(if {scope.emit_condition(enable)} (then {store}))"
            )

        target = get_min_value(edge.next_state) if is_constant(edge.next_state) else None
        if target == state:
            effects.append(f"(br $again{state})")
        elif target in later_states:
            effects.append(f"(br $state{target})")
        else:
            effects.append(f"(local.set $state (i32.wrap_i64 {scope.emit_word(edge.next_state)}))")
            effects.append(
                self._emit_jump_table(later_states) if target is None else "(br $dispatch)"
            )
        return scope.code + effects
