"""How a run ended, as text and as JSON."""

from collections.abc import Iterator, Sequence
lazy import json

from lc3hw import isa
from lc3hw.sim.runtime.machine import Machine, Result
from lc3hw.sim.runtime.machine_config import Location
from lc3hw.text import escape_control_characters
lazy from lc3hw.sim.runtime.statistics import Statistics

MAX_LISTED_SUBROUTINES = 30  #: in text; JSON has them all


def format_word(machine: Machine, location: Location) -> str:
    word = machine[location]
    return escape_control_characters(
        f"{machine.program.format_location(location)} = x{word:04X} ({isa.to_signed(word)})"
    )


def format_registers(registers: dict[str, int]) -> str:
    cells = [f"{name} x{word:04X} {isa.to_signed(word):<7}" for name, word in registers.items()]
    pc, psr = registers["PC"], registers["PSR"]
    rows = [" ".join(cells[:4]), " ".join(cells[4:8])]
    rows.append(
        f"{f'PC x{pc:04X}':<16} {f'PSR x{psr:04X}':<16} CC {isa.format_condition_codes(psr)}"
    )
    return "\n".join(row.rstrip() for row in rows)


def format_statistics(result: Result, seconds: float) -> str:
    count = result.instructions
    lines = [f"{count:,} instructions in {seconds:.3f} s: {count / seconds:,.0f} a second"]
    if result.cycles and count:
        rate, cpi = result.cycles / seconds, result.cycles / count
        lines.append(f"{result.cycles:,} cycles: {rate:,.0f} a second, CPI {cpi:.2f}")
    if result.stats and result.stats.opcodes:
        lines += _format_profile(result.stats)
    return "\n".join(lines)


def _format_profile(stats: Statistics) -> Iterator[str]:
    all_cycles = sum(row.cycles for row in stats.opcodes)
    all_steps = sum(row.steps for row in stats.opcodes)

    def format_share(count: int, total: int = all_cycles) -> list[str]:
        return [f"{count:,}", f"{count / total:.1%}"]

    yield from _format_table(
        ["opcode", "count", "%", "cycles", "%", "CPI"],
        [
            [name, *format_share(steps, all_steps), *format_share(cycles), f"{cycles / steps:.2f}"]
            for name, steps, cycles in stats.opcodes
        ],
    )
    yield from _format_table(
        ["subroutine", "calls", "instructions", "cycles", "%", "total instr.", "total cycles", "%"],
        [
            [
                escape_control_characters(row.name),
                *(f"{row.calls:,}", f"{row.instructions:,}", *format_share(row.cycles)),
                *(f"{row.total_instructions:,}", *format_share(row.total_cycles)),
            ]
            for row in stats.subroutines[:MAX_LISTED_SUBROUTINES]
        ],
    )
    if omitted_count := len(stats.subroutines[MAX_LISTED_SUBROUTINES:]):
        yield f"and {omitted_count:,} more, which --json lists"


def _format_table(headings: list[str], rows: list[list[str]]) -> Iterator[str]:
    """Yield an empty line and the table. Only the first column is aligned to the left."""
    name_width, *widths = (max(map(len, column)) for column in zip(headings, *rows, strict=True))
    yield ""
    for name, *cells in headings, *rows:
        yield "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths, strict=True)])


def format_json_report(
    machine: Machine, result: Result, requested_locations: Sequence[Location]
) -> bytes:
    report: dict[str, object] = {
        "stop": result.stop,
        "instructions": result.instructions,
        **({} if result.cycles is None else {"cycles": result.cycles}),
        "registers": result.registers,
        "memory": {
            f"x{location:04X}": machine[location]
            for location in requested_locations
            if isinstance(location, int)
        },
    }
    if result.stats:
        tables = result.stats._asdict().items()
        report["stats"] = {name: [row._asdict() for row in rows] for name, rows in tables}
    return json.dumps(report, indent=2).encode() + b"\n"
