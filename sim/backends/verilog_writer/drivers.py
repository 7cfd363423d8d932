"""Regroups a domain's statements by the bits that they assign, as lists in order of priority."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any, NamedTuple

from amaranth import Const, Signal, Value
from amaranth.hdl import _ast

type Patterns = tuple[str, ...] | None  #: of one case; None is the default


class Branch(NamedTuple):
    """While all of `conditions` hold, the result is `value` from bit `offset` up."""

    conditions: tuple[Value, ...]
    value: Value
    offset: int = 0


class Driver(NamedTuple):
    signal: Signal
    bits: range
    branches: list[Branch]  #: the first that holds wins


class Write(NamedTuple):
    signal: Signal
    bits: range
    value: Value
    offset: int


class Selection(NamedTuple):
    test: Value
    cases: list[tuple[Patterns, list[Any]]]  #: each has `Write` and `Selection` nodes


def match_patterns(test: Value, patterns: Sequence[str]) -> Value:
    """Return one bit: whether `test` matches any of `patterns`, such as "1-0"."""
    matches = []
    for pattern in patterns:
        mask = int("0" + pattern.replace("0", "1").replace("-", "0"), 2)
        expected = Const(int("0" + pattern.replace("-", "0"), 2), len(test))
        if mask.bit_count() == 1:  # as for each arm of an `m.If`
            bit = test[mask.bit_length() - 1]
            matches.append(bit if expected.value else ~bit)
        else:
            matches.append((test[:] & mask if "-" in pattern else test[:]) == expected)
    return reduce(or_, matches) if matches else Const(0)


def merge_cases(test: Value, cases: Sequence[tuple[Patterns, list[Branch]]]) -> list[Branch]:
    """Return the branches of a switch on `test`, given those of each case."""
    patterns = [pattern for case_patterns, _ in cases for pattern in case_patterns or ()]
    are_disjoint = len(set(patterns)) == len(patterns) and "-" not in "".join(patterns)
    is_exhaustive = are_disjoint and len(patterns) == 1 << len(test)
    merged: list[Branch] = []
    exclusions: list[Value] = []  # that no earlier case matches, of those that may not assign
    for index, (case_patterns, branches) in enumerate(cases, 1):
        if case_patterns is None or (is_exhaustive and index == len(cases) and not exclusions):
            merged += [b._replace(conditions=(*exclusions, *b.conditions)) for b in branches]
            break
        match = match_patterns(test, case_patterns)
        guard = (match,) if are_disjoint else (*exclusions, match)
        merged += [b._replace(conditions=(*guard, *b.conditions)) for b in branches]
        if not branches or branches[-1].conditions:
            exclusions.append(~match)
    return merged


def collect_drivers(statements: Iterable[Any]) -> Iterator[Driver]:
    """Yield drivers that cover every bit of each signal that `statements` assign."""
    nodes = list(_lower_statements(statements))
    boundaries: dict[int, tuple[Signal, set[int]]] = {}
    for signal, bits, *_ in _iterate_writes(nodes):
        boundaries.setdefault(id(signal), (signal, {0, len(signal)}))[1].add(bits.start)
        boundaries[id(signal)][1].add(bits.stop)
    for signal, indexes in boundaries.values():
        for start, stop in reversed(list(pairwise(sorted(indexes)))):
            yield Driver(signal, range(start, stop), _find_branches(nodes, signal, start))


def _find_branches(nodes: list[Any], signal: Signal, bit: int) -> list[Branch]:
    branches: list[Branch] = []
    for node in reversed(nodes):  # the last assignment wins
        if isinstance(node, Selection):
            cases = [(patterns, _find_branches(body, signal, bit)) for patterns, body in node.cases]
            if any(case_branches for _, case_branches in cases):
                branches += merge_cases(node.test, cases)
        elif node.signal is signal and bit in node.bits:
            branches.append(Branch((), node.value, node.offset + bit - node.bits.start))
        if branches and not branches[-1].conditions:
            break
    return branches


def _iterate_writes(nodes: list[Any]) -> Iterator[Write]:
    for node in nodes:
        if isinstance(node, Selection):
            for _, body in node.cases:
                yield from _iterate_writes(body)
        else:
            yield node


def _lower_statements(statements: Iterable[Any]) -> Iterator[Write | Selection]:
    """`Print` and `Assert` are not hardware, and are left out."""
    for statement in statements:
        if isinstance(statement, _ast.Assign):
            yield from _lower_target(statement.lhs, 0, len(statement.lhs), statement.rhs, 0)
        elif isinstance(statement, _ast.Switch):
            cases = [(case[0], list(_lower_statements(case[1]))) for case in statement.cases]
            yield Selection(statement.test, cases)


def _lower_target(
    target: Any, start: int, stop: int, value: Value, offset: int
) -> Iterator[Write | Selection]:
    """Assign `value`, from bit `offset` up, to those of bits `start:stop` that `target` has."""
    start, stop, offset = max(start, 0), min(stop, len(target)), offset - min(start, 0)

    def lower_into(inner: Any, shift: int) -> list[Write | Selection]:
        return list(_lower_target(inner, start + shift, stop + shift, value, offset))

    if start >= stop:
        return
    match target:
        case Signal():
            yield Write(target, range(start, stop), value, offset)
        case _ast.Slice():
            yield from lower_into(target.value, target.start)
        case _ast.Operator():  # as_signed or as_unsigned
            yield from lower_into(target.operands[0], 0)
        case _ast.Concat():
            position = 0
            for part in target.parts:
                yield from lower_into(part, -position)
                position += len(part)
        case _ast.SwitchValue():
            cases = [(patterns, lower_into(item, 0)) for patterns, item in target.cases]
            yield Selection(target.test, cases)
        case _ast.Part():
            width = len(target.offset)
            shifts = range(0, len(target.value), target.stride)[: 1 << width]
            cases = [
                ((f"{index:0{width}b}"[:width],), lower_into(target.value, shift))
                for index, shift in enumerate(shifts)
            ]
            yield Selection(target.offset, cases)
