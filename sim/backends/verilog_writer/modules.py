"""Writes a module for each of a design's fragments that has any logic.

Combinational logic is continuous assignments, which hold from time 0 in every simulator, and each
register has its own `always` block.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from amaranth import Const, Fragment, Instance, Signal
from amaranth.hdl import _ir
from amaranth.hdl._mem import MemoryInstance
from amaranth.lib import wiring

from lc3hw.errors import Error
from lc3hw.sim.backends.verilog_writer.drivers import Branch, Driver, collect_drivers
from lc3hw.sim.backends.verilog_writer.expressions import (
    ExpressionWriter,
    create_literal,
    format_slice,
)
from lc3hw.sim.backends.verilog_writer.layout import (
    format_assignment,
    format_range,
    format_statement,
    format_string,
    indent_lines,
    wrap_line,
)
from lc3hw.sim.backends.verilog_writer.memories import format_event, format_memory
from lc3hw.sim.backends.verilog_writer.names import Namespace


class Annotations(NamedTuple):
    """What makes a design's Verilog readable, and is not in its netlist."""

    #: Returns the comment above an elaboratable's module.
    describe: Callable[[object], str] = lambda _: ""
    #: Each signal whose values have names, which become local parameters.
    value_names: Sequence[tuple[Signal, Mapping[int, str]]] = ()
    #: By the name of a memory, a wire for each word, since waveforms leave out arrays.
    word_names: Mapping[str, Sequence[str]] = {}
    #: By an elaboratable, what writes its module's body in place of its statements.
    bodies: Mapping[object, Callable[[ModuleWriter], list[str]]] = {}


def convert_component(top: wiring.Component, name: str, annotations: Annotations) -> str:
    """Return Verilog-2005 for `top`. Its submodules are named `name`_INSTANCE."""
    ports = [
        ("__".join(map(str, path)), signal, _ir.PortDirection(f"{member.flow.name.lower()}put"))
        for path, member, signal in top.signature.flatten(top)
    ]
    design = Fragment.get(top, None).prepare(ports, hierarchy=(name,))
    _ir.build_netlist(design)  # raises for conflicting drivers and combinational loops
    root = ModuleWriter(design, design.fragment, name, Namespace(), annotations)
    ordered = sorted(design.ports, key=lambda port: port[0] not in ("clk", "rst"))
    for port_name, signal, direction in ordered:
        root.add_port(signal, direction.value, port_name)
    return "\n".join(root.iterate_modules())


class ModuleWriter:
    """One module. Signals are keyed by `id`, since Amaranth's are not hashable."""

    def __init__(
        self, design: Any, fragment: Any, name: str, modules: Namespace, annotations: Annotations
    ) -> None:
        self.fragment, self.annotations = fragment, annotations
        self.name = modules.add_name(name)
        self.namespace = Namespace()
        self.expressions = ExpressionWriter(self)
        self.signals = _get_signals(design, fragment)
        self.directions: dict[int, str] = {}  #: of the ports
        self.registers: set[int] = set()
        self.driven: set[int] = set()  #: here or in a submodule
        self.declarations: list[str] = []  #: of wires for parts of expressions
        self._names: dict[int, str] = {}
        self._constants: dict[tuple[int, int], tuple[str, int]] = {}

        origins = fragment.origins or ()
        self.comment = annotations.describe(origins[0]) if origins else ""
        self.write_body = next(filter(None, map(annotations.bodies.get, origins)), None)
        self.drivers = {
            domain: list(collect_drivers(body)) for domain, body in fragment.statements.items()
        }
        for domain, drivers in self.drivers.items():
            self._claim_signals([driver.signal for driver in drivers], domain != "comb")
        self.cells: list[tuple[str, Any]] = []  #: memories, and instances of external modules
        self.children: list[tuple[str, ModuleWriter]] = []
        for child, child_name, _ in fragment.subfragments:
            self._add_child(design, child, child_name or "unnamed", modules)

    def _add_child(self, design: Any, fragment: Any, name: str, modules: Namespace) -> None:
        if isinstance(fragment, MemoryInstance | Instance):
            self.signals |= _get_signals(design, fragment)
            self.cells.append((name, fragment))
            if isinstance(fragment, Instance):
                outputs = [value for value, kind in fragment.ports.values() if kind != "i"]
                self._claim_signals([s for value in outputs for s in value._lhs_signals()], False)
            else:
                for port in fragment._read_ports:
                    self._claim_signals([port._data], port._domain != "comb")
            return
        child = ModuleWriter(design, fragment, f"{self.name}_{name}", modules, self.annotations)
        if child.driven or child.cells or child.children:
            self.children.append((name, child))
            self._claim_signals(
                [s for key, s in self.signals.items() if key in child.driven], False
            )
            self.driven |= child.driven

    def _claim_signals(self, signals: list[Signal], is_register: bool) -> None:
        for signal in signals:
            if id(signal) in self.driven:
                raise Error(
                    f"cannot export the signal `{signal.name}` as Verilog: "
                    "its bits are assigned in several modules or clock domains"
                )
        self.driven.update(map(id, signals))
        self.registers.update(map(id, signals if is_register else ()))

    def add_port(self, signal: Signal, direction: str, name: str = "") -> None:
        self.directions[id(signal)] = direction
        if name:
            self._names[id(signal)] = self.namespace.add_name(name)

    def get_name(self, signal: Signal) -> str:
        return self._names[id(signal)]

    def add_wire(self, width: int, text: str) -> str:
        name = self.namespace.add_name("term")
        self.declarations += format_assignment(f"wire [{width - 1}:0] {name} =", text)
        return name

    def declare_constant(self, signal: Signal, value: int) -> str | None:
        """Return the local parameter for `value` of `signal`, if it has a name."""
        names = next((names for key, names in self.annotations.value_names if key is signal), {})
        if value not in names:
            return None
        if (id(signal), value) not in self._constants:
            self._constants[id(signal), value] = self.namespace.add_name(names[value]), len(signal)
        return self._constants[id(signal), value][0]

    def _name_signals(self) -> None:
        """Where signals share a name, one that only one submodule has takes that one's prefix."""
        counts = Counter(signal.name for signal in self.signals.values())
        for key in sorted(self.signals, key=lambda key: key not in self.directions):
            name = self.signals[key].name
            users = [user for user, child in self.children if key in child.signals]
            if counts[name] > 1 and len(users) == 1 and key not in self.directions:
                name = f"{users[0]}_{name}"
            if key not in self._names:
                self._names[key] = self.namespace.add_name(name)

    def iterate_modules(self) -> Iterator[str]:
        """Yield the text of this module, and then of those below it."""
        self._name_instances()
        self._name_signals()
        if self.write_body:
            yield self._format_module([self.write_body(self)])
            return
        submodules: list[str] = []
        blocks = self._format_logic()
        for name, child in self.children:
            shared = [signal for key, signal in child.signals.items() if key in self.signals]
            clocks = {id(s) for d in self.fragment.domains.values() for s in (d.clk, d.rst)}
            for signal in sorted(
                shared, key=lambda s: (id(s) in child.driven, id(s) not in clocks)
            ):
                child.add_port(signal, "output" if id(signal) in child.driven else "input")
            submodules += child.iterate_modules()
            connections = {child._names[key]: self._names[key] for key in child.directions}
            blocks.append(_format_instance(f"{child.name} {name}", connections))
        yield self._format_module(blocks)
        yield from submodules

    def _name_instances(self) -> None:
        """An instance whose name a signal has gets a suffix, and the signal keeps the name."""
        modules = self, *(child for _, child in self.children)
        signal_names = {signal.name for module in modules for signal in module.signals.values()}

        def add_name(name: str) -> str:
            return self.namespace.add_name(f"{name}_unit" if name in signal_names else name)

        self.cells = [(add_name(name), cell) for name, cell in self.cells]
        self.children = [(add_name(name), child) for name, child in self.children]

    def _format_logic(self) -> list[list[str]]:
        undriven = [
            Driver(signal, range(len(signal)), [])
            for key, signal in self.signals.items()
            if key not in self.driven and self.directions.get(key) != "input"
        ]
        blocks: list[list[str]] = [[]]
        for signal, bits, branches in (*undriven, *self.drivers.get("comb", ())):
            default = Branch((), Const(signal.init, len(signal)), bits.start)
            value = self.expressions.convert_choice([*branches, default], len(bits))
            blocks[0] += format_assignment(
                f"assign {self._format_bits(signal, bits)} =", value.text
            )
        for domain, drivers in self.drivers.items():
            if domain != "comb":
                for _, group in groupby(drivers, lambda driver: id(driver.signal)):
                    blocks.append(self._format_register(self.fragment.domains[domain], list(group)))
        for name, cell in self.cells:
            if isinstance(cell, Instance):
                blocks.append(self._format_external_instance(name, cell))
            else:
                word_names = self.annotations.word_names.get(name, ())
                blocks.append(
                    format_memory(name, cell, word_names, self.expressions, self.namespace)
                )
        return blocks

    def _format_bits(self, signal: Signal, bits: range) -> str:
        return format_slice(self.get_name(signal), len(signal), bits.start, len(bits))

    def _format_register(self, domain: Any, drivers: list[Driver]) -> list[str]:
        signal, statements = drivers[0].signal, []
        initial = Const(signal.init, len(signal))
        has_reset = domain.rst is not None and not signal.reset_less
        for _, bits, branches in drivers:
            reset = [Branch((domain.rst,), initial, bits.start)] if has_reset else []
            choices = self.expressions.convert_branches([*reset, *branches], len(bits))
            for index, (condition, value) in enumerate(choices):
                start = ("else " if index else "") + (
                    f"if ({condition.text}) " if condition else ""
                )
                assignment = f"{self._format_bits(signal, bits)} <= {value.text};"
                statements += format_statement(start, assignment)
        event = format_event(domain, self.expressions, has_reset and domain.async_reset)
        return [
            f"initial {self.get_name(signal)} = {self.expressions.convert(initial).text};",
            f"always {event} begin",
            *indent_lines(statements),
            "end",
        ]

    def _format_external_instance(self, name: str, instance: Any) -> list[str]:
        parameters = []
        for key, value in instance.parameters.items():
            if isinstance(value, Const):
                value = self.expressions.convert(value).text
            elif isinstance(value, str):
                value = format_string(value)
            parameters.append(f".{key}({int(value) if isinstance(value, bool) else value})")
        settings = f"#({', '.join(parameters)}) " if parameters else ""
        ports = {key: self.expressions.convert(v).text for key, (v, _) in instance.ports.items()}
        return _format_instance(f"{instance.type} {settings}{name}", ports)

    def _format_module(self, blocks: list[list[str]]) -> str:
        def declare_signal(key: int) -> str:
            kind = "reg " if key in self.registers else "wire"
            return f"{kind} {format_range(len(self.signals[key])):<7}{self._names[key]}"

        ports = [f"  {side:<6} {declare_signal(key)}" for key, side in self.directions.items()]
        constants = [
            f"localparam [{width - 1}:0] {name} = {create_literal(value, width).text};"
            for (_, value), (name, width) in self._constants.items()
        ]
        wires = [f"{declare_signal(key)};" for key in self.signals if key not in self.directions]
        body = "\n\n".join(
            "\n".join(indent_lines(block))
            for block in (constants, wires + self.declarations, *blocks)
            if block
        )
        comment = f"// {self.comment}\n" if self.comment else ""
        return f"{comment}module {self.name}(\n{',\n'.join(ports)}\n);\n{body}\nendmodule\n"


def _get_signals(design: Any, fragment: Any) -> dict[int, Signal]:
    """Return the signals that `fragment` uses or routes, except those with no bits."""
    return {id(signal): signal for signal in design.fragments[fragment].used_signals if len(signal)}


def _format_instance(heading: str, connections: Mapping[str, str]) -> list[str]:
    ports = ", ".join(f".{port}({value})" for port, value in connections.items())
    return [f"{heading} (", *indent_lines(wrap_line(ports, indent=0)), ");"]
