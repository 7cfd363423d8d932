"""Flattens a design's hierarchy into one that Amaranth's simulator evaluates with less work.

The simulator makes a process of each module's logic, and runs all of it whenever one input changes.
Here all registers share a process, and a combinational signal is inlined or has its own process.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from copy import copy
from typing import Any

from amaranth import ClockDomain, Const, Fragment, Module, Signal, Value
from amaranth.hdl._ast import Assign, Switch
from amaranth.hdl._mem import MemoryInstance

from lc3hw.sim.backends.inlining import Inliner, Statements, iterate_nodes, iterate_reads
from lc3hw.sim.backends.simulator import Design


class FlatDesign:
    """`fragment` has the registers and memories of a `Design`. Read other signals by `inline`."""

    def __init__(self, design: Design) -> None:
        top = Module()
        top.domains.sync = domain = ClockDomain(reset_less=True)
        top.submodules.top = design.top
        self.fragment = Fragment()
        self.clock = domain.clk
        #: Each other clock, and whether it must rise with `clock` at the end of the current cycle.
        self.gated_clocks: list[tuple[Signal, Value]] = []

        statements: dict[str, Statements] = defaultdict(list)
        memories = []
        for fragment in _iterate_fragments(Fragment.get(top, None)):
            self.fragment.add_domains(*fragment.domains.values())
            memories += [fragment] if isinstance(fragment, MemoryInstance) else []
            for name, body in fragment.statements.items():
                statements[name] += body
        variables = {id(design.signals[name]) for name in design.inputs}
        variables |= _find_variables(self.fragment.domains.values(), statements, memories)
        definitions = _split_statements(
            statements["comb"],
            lambda lhs: id(lhs) if type(lhs) is Signal and id(lhs) not in variables else None,
        )
        statements["comb"] = definitions.pop(None, [])

        uses = [node for body in (*statements.values(), *definitions.values()) for node in body]
        for memory in memories:
            uses += _get_port_values([*memory._read_ports, *memory._write_ports])
        self._inliner = inliner = Inliner(definitions, variables, Counter(iterate_reads(uses)))
        self.inline: Callable[[Value], Value] = inliner.on_value

        self._optional = set(map(id, design.optional_registers))
        is_optional = _split_statements(statements["sync"], lambda lhs: id(lhs) in self._optional)
        statements["sync"] = is_optional.get(False, [])
        roots = [
            node for name, body in statements.items() for node in self._add_process(name, body)
        ]
        roots += [value for memory in memories for value in self._add_memory(memory)]
        self._are_optional_read = bool(self._optional & inliner.find_dependencies(roots))
        optional_domain = self._add_domain()
        self.optional_clock = optional_domain.clk  #: of `design.optional_registers`
        roots += self._add_process(optional_domain.name, is_optional.get(True, []))

        roots += [self.inline(s) for s in design.signals.values() if isinstance(s, Signal)]
        for key in inliner.find_dependencies(roots) & inliner.definitions.keys():
            self._add_fragment("comb", inliner.definitions[key])

    def reads_optional_registers(self, values: Iterable[Value]) -> bool:
        """Return whether the design, or one of the inlined `values`, needs `optional_clock`."""
        dependencies = self._inliner.find_dependencies(values)
        return self._are_optional_read or bool(self._optional & dependencies)

    def _add_domain(self) -> ClockDomain:
        domain = ClockDomain(f"gated${len(self.fragment.domains)}", reset_less=True)
        self.fragment.add_domains(domain)
        return domain

    def _add_process(self, domain: str, statements: Statements) -> Statements:
        """Add `statements` after inlining, and return them in that form."""
        statements = self._inliner.on_statements(statements)
        self._add_fragment(domain, statements)
        return statements

    def _add_fragment(self, domain: str, statements: Statements) -> None:
        fragment = Fragment()
        fragment.add_statements(domain, statements)
        self.fragment.add_subfragment(fragment)

    def _add_memory(self, memory: Any) -> list[Value]:
        """Add a process for each asynchronous port, and one for the others. Return their values."""
        reads, writes = list(map(copy, memory._read_ports)), list(map(copy, memory._write_ports))
        for port in reads + writes:
            port._addr, port._data, port._en = map(self.inline, _get_port_values([port]))
        values = _get_port_values(reads + writes)
        groups: list[Any] = [([port], []) for port in reads if port._domain == "comb"]
        reads = [port for port in reads if port._domain != "comb"]
        # The simulator re-evaluates every read port after a write, even one that is disabled.
        if not reads and [(port._domain, len(port._en)) for port in writes] == [("sync", 1)]:
            domain = self._add_domain()
            self.gated_clocks.append((domain.clk, writes[0]._en))
            writes[0]._domain, writes[0]._en = domain.name, Const(1)
        for ports in *groups, (reads, writes):
            instance = MemoryInstance(data=memory._data)
            instance._read_ports, instance._write_ports = ports
            self.fragment.add_subfragment(instance)
        return values


def _iterate_fragments(fragment: Any) -> Iterator[Any]:
    yield fragment
    for child, *_ in fragment.subfragments:
        yield from _iterate_fragments(child)


def _get_port_values(ports: Iterable[Any]) -> list[Value]:
    return [value for port in ports for value in (port._addr, port._data, port._en)]


def _find_variables(
    domains: Iterable[ClockDomain], statements: dict[str, Statements], memories: list[Any]
) -> set[int]:
    """Return the signals that have a driver other than whole combinational assignments."""
    variables = {id(signal) for domain in domains for signal in (domain.clk, domain.rst)}
    for memory in memories:
        variables.update(iterate_reads(port._data for port in memory._read_ports))
    for domain, body in statements.items():
        targets = (node.lhs for node in iterate_nodes(body) if type(node) is Assign)
        variables.update(
            iterate_reads(lhs for lhs in targets if domain != "comb" or type(lhs) is not Signal)
        )
    return variables


def _split_statements(
    statements: Statements, get_key: Callable[[Any], Hashable]
) -> dict[Any, Statements]:
    """Group `statements` by `get_key(lhs)`, copying each switch into the groups that it affects."""
    groups: dict[Any, Statements] = {}
    for statement in statements:
        if type(statement) is not Switch:
            groups.setdefault(get_key(getattr(statement, "lhs", None)), []).append(statement)
            continue
        arms = [_split_statements(body, get_key) for _, body, _ in statement.cases]
        for key in dict.fromkeys(key for arm in arms for key in arm):
            cases = [
                (patterns, arm.get(key, []), location)
                for (patterns, _, location), arm in zip(statement.cases, arms, strict=True)
            ]
            groups.setdefault(key, []).append(Switch(statement.test, cases))
    return groups
