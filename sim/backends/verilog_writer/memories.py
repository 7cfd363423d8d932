"""An Amaranth memory as a Verilog array, with its ports."""

from collections.abc import Sequence
from typing import Any

from amaranth import Shape

from lc3hw.sim.backends.verilog_writer.expressions import (
    ExpressionWriter,
    create_literal,
    format_slice,
)
from lc3hw.sim.backends.verilog_writer.layout import format_range, indent_lines
from lc3hw.sim.backends.verilog_writer.names import Namespace


def format_event(domain: Any, expressions: ExpressionWriter, has_async_reset: bool = False) -> str:
    reset = f" or posedge {expressions.convert(domain.rst).text}" if has_async_reset else ""
    return f"@({domain.clk_edge}edge {expressions.convert(domain.clk).text}{reset})"


def format_memory(
    name: str,
    memory: Any,
    word_names: Sequence[str],
    expressions: ExpressionWriter,
    namespace: Namespace,
) -> list[str]:
    words = memory._data.init._raw
    width, depth = Shape.cast(memory._data.shape).width, memory._data.depth
    zero, index = create_literal(0, width).text, namespace.add_name(f"{name}_index")

    def convert(value: Any, width: int | None = None, offset: int = 0) -> str:
        return expressions.convert(value, width, offset).text

    def format_read(port: Any) -> str:
        word = f"{name}[{convert(port._addr)}]"
        is_in_range = expressions.convert(port._addr < depth)
        return word if is_in_range.constant else f"{is_in_range.text} ? {word} : {zero}"

    def format_writes(port: Any, target: str, guard: str = "") -> list[str]:
        size = width // len(port._en)
        return [
            f"if ({guard}{convert(enable)}) {format_slice(target, width, lane * size, size)} <= "
            f"{convert(port._data, size, lane * size)};"
            for lane, enable in enumerate(port._en)
        ]

    lines = [
        f"reg {format_range(width)}{name} [0:{depth - 1}];",
        f"integer {index};",
        "initial begin",
        f"  for ({index} = 0; {index} < {depth}; {index} = {index} + 1)",
        f"    {name}[{index}] = {zero};",
        *(f"  {name}[{n}] = {create_literal(w, width).text};" for n, w in enumerate(words) if w),
        "end",
    ]
    for number, word_name in enumerate(word_names):
        lines.append(
            f"wire {format_range(width)}{namespace.add_name(word_name)} = {name}[{number}];"
        )

    statements: dict[str, list[str]] = {}
    for port in memory._write_ports:
        target = f"{name}[{convert(port._addr)}]"
        statements.setdefault(port._domain, []).extend(format_writes(port, target))
    for port in memory._read_ports:
        data, enable = convert(port._data), convert(port._en)
        if port._domain == "comb":
            lines.append(f"assign {data} = {format_read(port)};")
            continue
        lines.append(f"initial {data} = {zero};")
        body = statements.setdefault(port._domain, [])
        body.append(f"if ({enable}) {data} <= {format_read(port)};")
        for write in (memory._write_ports[number] for number in port._transparent_for):
            guard = f"{enable} && {convert(port._addr == write._addr)} && "
            body += format_writes(write, data, guard)
    for domain, body in statements.items():
        event = format_event(memory.domains[domain], expressions)
        lines += [f"always {event} begin", *indent_lines(body), "end"]
    return lines
