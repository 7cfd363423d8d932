"""Replaces combinational signals by their expressions, and folds the constants that this exposes.

Amaranth's simulator spends more time on propagating a signal's change than on evaluating a small
expression again at each use.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from amaranth import Cat, Const, Signal, Value, unsigned
from amaranth.hdl._ast import (
    Assign,
    Concat,
    Operator,
    Part,
    Print,
    Property,
    Slice,
    Switch,
    SwitchValue,
)
from amaranth.hdl._xfrm import StatementTransformer, ValueTransformer
from amaranth.sim._pyeval import eval_value

MAX_TRIVIAL_NODES = 6  #: an expression this small is inlined however often it is used
MAX_COPIED_NODES = 30  #: that inlining a larger one may add to the design
MAX_INLINED_NODES = 64  #: bounds the nesting depth of the Python code that Amaranth generates

type Statements = list[Any]

#: By the type of a value or statement, a function that returns the nodes that it reads
OPERAND_GETTERS: dict[type, Callable[[Any], Iterable[Any]]] = {
    Operator: lambda node: node.operands,
    Slice: lambda node: [node.value],
    Part: lambda node: [node.value, node.offset],
    Concat: lambda node: node.parts,
    SwitchValue: lambda node: [node.test, *(value for _, value in node.cases)],
    Switch: lambda node: [node.test, *(child for _, body, _ in node.cases for child in body)],
    Assign: lambda node: [node.rhs] if type(node.lhs) is Signal else [node.lhs, node.rhs],
    Print: lambda node: node._rhs_signals(),
    Property: lambda node: node._rhs_signals(),
}


def iterate_nodes(roots: Iterable[Any]) -> Iterator[Any]:
    """Yield each node of `roots`, once for each use."""
    pending = list(roots)
    while pending:
        yield (node := pending.pop())
        if get_operands := OPERAND_GETTERS.get(type(node)):
            pending += get_operands(node)


def iterate_reads(roots: Iterable[Any]) -> Iterator[int]:
    """Yield the `id` of a signal for each time that `roots` read it."""
    return (id(node) for node in iterate_nodes(roots) if type(node) is Signal)


class Inliner(ValueTransformer, StatementTransformer):
    """Rewrites values and statements. Signals are keyed by `id`, because they are not hashable.

    `definitions` has the statements of each signal that may be inlined. A signal that is in
    neither that nor `variables` is undriven, and so constant.
    """

    def __init__(
        self,
        definitions: Mapping[int, Statements],
        variables: Collection[int],
        use_counts: Counter[int],
    ) -> None:
        self._variables = {*variables, *definitions}
        self._replacements: dict[int, Value] = {}
        self.definitions: dict[int, Statements] = {}  #: rewritten
        for key in _sort_definitions(definitions):
            signal, *_ = definitions[key][0]._lhs_signals()
            self.definitions[key] = statements = self.on_statements(definitions[key])
            value = _convert_to_value(statements, Const(signal.init, signal.shape()))
            size = len(list(islice(iterate_nodes([value]), MAX_INLINED_NODES + 1)))
            is_cheap = size <= MAX_TRIVIAL_NODES or size * (use_counts[key] - 1) <= MAX_COPIED_NODES
            if is_cheap and size <= MAX_INLINED_NODES:
                self._replacements[key] = value

    def find_dependencies(self, roots: Iterable[Any]) -> set[int]:
        """Return the signals that rewritten `roots` read, directly or through definitions."""
        keys, pending = set(), set(iterate_reads(roots))
        while pending:
            keys |= pending
            statements = (node for key in pending for node in self.definitions.get(key, ()))
            pending = set(iterate_reads(statements)) - keys
        return keys

    def replace_value_src_loc(self, value: Value, new_value: Value) -> bool:
        return False

    def on_Signal(self, signal: Signal) -> Value:
        if id(signal) in self._variables:
            return self._replacements.get(id(signal), signal)
        return Const(signal.init, signal.shape())

    def on_Operator(self, value: Any) -> Value:
        operands = list(map(self.on_value, value.operands))
        result = Operator(value.operator, operands)
        constants = [operand.value for operand in operands if type(operand) is Const]
        if len(constants) == len(operands):
            return Const(eval_value(None, result), result.shape())
        if constants == [0] and value.operator == "&":
            return Const(0, result.shape())
        if constants == [0] and value.operator == "|":
            return _cast_value(operands[type(operands[0]) is Const], result.shape())
        return result

    def on_Slice(self, value: Any) -> Value:
        return _slice_value(self.on_value(value.value), value.start, value.stop)

    def on_Part(self, value: Any) -> Value:
        # The simulator extends a signal correctly past its last bit, but not every expression.
        operand = self.on_value(value.value) | Const(0, 0)
        return Part(operand, self.on_value(value.offset), value.width, value.stride)

    def on_Concat(self, value: Any) -> Value:
        parts: list[Any] = []
        for part in map(self.on_value, value.parts):
            last: Any = parts[-1] if parts else None
            are_slices = type(last) is Slice and type(part) is Slice
            if are_slices and last.value is part.value and last.stop == part.start:
                parts[-1] = Slice(part.value, last.start, part.stop)
            else:
                parts.append(part)
        return _slice_value(parts[0], 0, len(parts[0])) if len(parts) == 1 else Cat(parts)

    def on_SwitchValue(self, value: Any) -> Value:
        test = self.on_value(value.test)
        cases = [(key, self.on_value(arm)) for key, arm in _prune_cases(test, value.cases)]
        if not cases or cases[0][0] is None:
            return _cast_value(cases[0][1] if cases else Const(0), value.shape())
        return _cast_value(SwitchValue(test, cases), value.shape())

    def on_Assign(self, statement: Any) -> Any:
        return Assign(self._rewrite_target(statement.lhs), self.on_value(statement.rhs))

    def _rewrite_target(self, lhs: Any) -> Value:
        """Rewrite only the indices that `lhs` reads."""
        rewrite = self._rewrite_target
        match lhs:
            case Operator():
                return Operator(lhs.operator, list(map(rewrite, lhs.operands)))
            case Slice():
                return Slice(rewrite(lhs.value), lhs.start, lhs.stop)
            case Concat():
                return Cat(map(rewrite, lhs.parts))
            case Part():
                return Part(rewrite(lhs.value), self.on_value(lhs.offset), lhs.width, lhs.stride)
            case SwitchValue():
                cases = [(patterns, rewrite(arm)) for patterns, arm in lhs.cases]
                return SwitchValue(self.on_value(lhs.test), cases)
        return lhs

    def on_Switch(self, statement: Any) -> Any:
        test = self.on_value(statement.test)
        cases = [
            (patterns, self.on_statements(body), location)
            for patterns, body, location in _prune_cases(test, statement.cases)
        ]
        if not any(body for _, body, _ in cases):
            return []
        return cases[0][1] if cases[0][0] is None else Switch(test, cases)


def _sort_definitions(definitions: Mapping[int, Statements]) -> Iterator[int]:
    """Yield each key after those that it reads, except where they form a cycle."""
    visited = set()
    stack: list[tuple[int | None, Iterator[int]]] = [(None, iter(definitions))]
    while stack:
        key, reads = stack[-1]
        for read in reads:
            if read in definitions and read not in visited:
                visited.add(read)
                stack.append((read, iterate_reads(definitions[read])))
                break
        else:
            stack.pop()
            if key is not None:
                yield key


def _prune_cases(test: Any, cases: Iterable[Any]) -> Iterator[Any]:
    """Yield the cases that the constant bits of `test` allow. A certain match has no patterns."""
    known = [
        str(part.value >> bit & 1) if type(part) is Const else "?"
        for part in (test.parts if type(test) is Concat else [test])
        for bit in range(len(part))
    ][::-1]
    for patterns, *rest in cases:
        pairs_by_pattern = [set(zip(pattern, known, strict=True)) for pattern in patterns or ()]
        possible = [pairs for pairs in pairs_by_pattern if not pairs & {("0", "1"), ("1", "0")}]
        if patterns is None or any(not pairs & {("0", "?"), ("1", "?")} for pairs in possible):
            yield None, *rest
            return
        if possible:
            yield patterns, *rest


def _convert_to_value(statements: Statements, value: Value) -> Value:
    """Return the result of `statements`, which assign one signal, given its earlier `value`."""
    for statement in statements:
        if type(statement) is Assign:
            value = _cast_value(statement.rhs, statement.lhs.shape())
        else:
            cases = [(key, _convert_to_value(body, value)) for key, body, _ in statement.cases]
            default = [] if cases[-1][0] is None else [(None, value)]
            value = SwitchValue(statement.test, cases + default)
    return value


def _cast_value(value: Any, shape: Any) -> Value:
    """Return `value` truncated or extended to `shape`, as by an assignment."""
    if type(value) is Const:
        return Const(value.value, shape)
    if (old_shape := value.shape()) == shape:
        return value
    if old_shape.width < shape.width:
        value = value | Const(0, shape.width)
    value = _slice_value(value, 0, shape.width)
    return value.as_signed() if shape.signed else value


def _slice_value(value: Any, start: int, stop: int) -> Value:
    if type(value) is Const:
        return Const(value.value >> start, unsigned(stop - start))
    if type(value) is Slice:
        return Slice(value.value, value.start + start, value.start + stop)
    shape = value.shape()
    return value if shape.width == stop - start and not shape.signed else Slice(value, start, stop)
