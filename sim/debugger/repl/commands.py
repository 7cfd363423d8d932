"""The debugger's commands. Each handler takes the argument text, and its docstring is its help."""

import re

from lc3hw.errors import UsageError
from lc3hw.sim.debugger.call_stack import is_data
from lc3hw.sim.debugger.execution import ClockCycle
from lc3hw.sim.debugger.repl.formatting import format_title
from lc3hw.sim.debugger.repl.registry import CommandTable, parse_count
from lc3hw.sim.debugger.repl.session import ReplSession
from lc3hw.sim.debugger.source_map import SourcePosition
from lc3hw.sim.runtime.console.escapes import escape_keys, unescape_keys
from lc3hw.sim.runtime.run_config import STACK_BASE
lazy from lc3hw.sim.debugger.repl.cycles import format_cycle

LISTING_LENGTH = 10  #: lines
DUMP_WORD_COUNT, STACK_WORD_COUNT = 32, 12
BACKTRACE_CALL_COUNT, BACKTRACE_SECONDS = 30, 1.0

COMMANDS = CommandTable()
register_command = COMMANDS.register_command


@register_command("step [N]", "s", "st", "si", "stepi", repeats=True)
def step_into(session: ReplSession, text: str) -> None:
    """Run one instruction, or N.

    A trap into the operating system is one step, unless `os on`.
    """
    session.print_stop(session.debugger.step_into(parse_count(text)))


@register_command("next [N]", "n", "ni", "nexti", repeats=True)
def step_over(session: ReplSession, text: str) -> None:
    """Step, with a call as one step."""
    session.print_stop(session.debugger.step_over(parse_count(text)))


@register_command("finish", "fin", repeats=True)
def step_out(session: ReplSession, text: str) -> None:
    """Run until this subroutine, trap or handler returns."""
    session.print_stop(session.debugger.step_out())


@register_command("continue [N]", "c", repeats=True)
def resume_forward(session: ReplSession, text: str) -> None:
    """Run to the next breakpoint or watch, or to the Nth.

    While it runs, the keyboard is the program's. Ctrl-C comes back to the prompt.
    """
    session.print_stop(session.debugger.resume(parse_count(text)))


@register_command("run", "r")
def run_from_start(session: ReplSession, text: str) -> None:
    """Run from the start, after a `restart` if the run has begun."""
    if session.debugger.machine.state.instructions:
        session.restart_program()
    session.print_stop(session.debugger.resume_from_entry())


@register_command("until LOCATION", "u", "advance")
def run_to_location(session: ReplSession, text: str) -> None:
    """Run to a label, address or line."""
    session.print_stop(session.debugger.run_to(text))


@register_command("back [N]", "rs", "reverse-step", repeats=True)
def step_back(session: ReplSession, text: str) -> None:
    """Undo one step, or N.

    Going forward again gives the program the same keys at the same instructions.
    """
    session.print_stop(session.debugger.step_back(parse_count(text)))


@register_command("reverse-continue", "rc", repeats=True)
def resume_backward(session: ReplSession, text: str) -> None:
    """Run backwards to a breakpoint, or to just before a watched write.

    To find who last wrote COUNT: `watch COUNT`, then `reverse-continue`.
    """
    session.print_stop(session.debugger.resume_backward())


@register_command("cycle [N]", repeats=True)
def step_cycles(session: ReplSession, text: str) -> None:
    """On a hardware engine, run one clock cycle, or N.

    Each shows its state and the next, its register transfer, the bus, the registers at its
    start, and the signals asserted.
    """
    debugger = session.debugger

    def print_cycle(cycle: ClockCycle) -> None:
        if core := debugger.machine.core:
            session.print_lines(core.model.format_cycle(*cycle))
        else:
            assert debugger.machine.hardware
            session.print_lines(format_cycle(debugger.machine.hardware, cycle))

    session.print_stop(debugger.step_cycles(parse_count(text), print_cycle))


@register_command("break [LOCATION] [if CONDITION]", "b")
def add_breakpoint(session: ReplSession, text: str) -> None:
    """Stop at a label, address or line.

    break LOOP          break x3005          break 12          break sum.asm:12
    break LOOP if R1 == 0 && [COUNT] > 3
    """
    debugger = session.debugger
    spec = debugger.breakpoints.add_breakpoint(*_split_condition(session, text))
    session.print_lines(session.formatter.format_breakpoint(spec))
    if spec.address is not None and is_data(debugger.machine.program, spec.address):
        session.print_lines("note: that is data; to stop when it is written, use `watch`")


@register_command("watch LOCATION [if CONDITION]", "w")
def add_watchpoint(session: ReplSession, text: str) -> None:
    """Stop when a word is stored to, or a register changes.

    watch COUNT          watch TABLE:10          watch [R6]          watch R3 if R3 < 0
    """
    spec = session.debugger.breakpoints.add_watchpoint(*_split_condition(session, text))
    session.print_lines(session.formatter.format_breakpoint(spec))
    _warn_if_decimal(session, text)


def _split_condition(session: ReplSession, text: str) -> tuple[int | str, str]:
    """Return the location, by default the current instruction, and the condition."""
    location, *condition = re.split(r"(?i)(?:^|\s+)if\b\s*", text, maxsplit=1)
    if condition == [""]:
        raise UsageError("`if` needs a condition, such as `R1 == 0`")
    return location or session.debugger.last_stop.address, "".join(condition)


@register_command("delete [NUMBER...]", "d")
def delete_breakpoints(session: ReplSession, text: str) -> None:
    """Remove breakpoints and watches, or all of them."""
    numbers = [parse_count(word) for word in text.replace(",", " ").split()]
    for spec in session.debugger.breakpoints.delete_breakpoints(numbers or None):
        session.print_lines(f"deleted {format_title(spec)}")


@register_command("info [breakpoints|registers]", "i")
def print_info(session: ReplSession, text: str) -> None:
    """List the breakpoints and watches, or the registers."""
    if any(topic.startswith(text.lower()) for topic in ("breakpoints", "watchpoints")):
        lines = list(map(session.formatter.format_breakpoint, session.debugger.breakpoints))
        session.print_lines(lines or "no breakpoints or watches")
    elif "registers".startswith(text.lower()):
        print_registers(session, "")
    else:
        raise UsageError(f"`info` takes `breakpoints` or `registers`, not `{text}`")


@register_command("registers", "regs")
def print_registers(session: ReplSession, text: str) -> None:
    """Show the registers, and the count of instructions."""
    session.print_lines(session.formatter.format_registers())


@register_command("print EXPRESSION", "p")
def print_expression(session: ReplSession, text: str) -> None:
    """Show a register, the word at a label or address, or any value.

    print R1          print COUNT          print TABLE:4          print [R6+1]
    An expression has registers, CC, labels, numbers, 'c', [ADDRESS] for a word of memory,
    + - & ~ !, comparisons, && and ||.
    """
    session.print_lines(session.formatter.format_expression(text))


@register_command("display [EXPRESSION]")
def add_display(session: ReplSession, text: str) -> None:
    """Print an expression at every stop.

    display R1          display COUNT          display TABLE:4
    """
    if text and text not in session.displays:
        list(session.formatter.format_expression(text))  # raises if it is invalid
        session.displays.append(text)
    session.print_displays()


@register_command("undisplay [EXPRESSION]")
def remove_display(session: ReplSession, text: str) -> None:
    """Stop printing an expression, or all of them."""
    remaining = [other for other in session.displays if text and other.upper() != text.upper()]
    if text and remaining == session.displays:
        raise UsageError(f"`{text}` is not displayed")
    session.displays = remaining


@register_command("stack [N]")
def print_stack(session: ReplSession, text: str) -> None:
    """Show the words from R6 up, with R5 and the return addresses marked."""
    if not session.debugger.machine["R6"]:
        raise UsageError("R6 is 0: the program has not set up a stack")
    lines = list(session.formatter.format_stack(parse_count(text, STACK_WORD_COUNT)))
    session.print_lines(
        lines if session.debugger.machine["R6"] != STACK_BASE else "the stack is empty"
    )


@register_command("set LOCATION = VALUE, ...")
def assign_value(session: ReplSession, text: str) -> None:
    """Change a register or words of memory.

    set R0 = 5          set TABLE = 1, 2, 3          set x4000 = "text"          set CC = Z
    """
    match = re.fullmatch(r"([^=]+?)\s*=\s*(.+)", text) or re.fullmatch(r"(\S+)\s+([^=]+)", text)
    if not match:
        raise UsageError("the usage is `set LOCATION = VALUE`, such as `set R0 = 5`")
    event = session.debugger.assign_value(match[1], match[2])
    session.print_lines(session.formatter.format_stop(event))


@register_command("memory ADDRESS[:COUNT]", "x", "mem", "dump")
def print_memory(session: ReplSession, text: str) -> None:
    """Show words of memory, in hexadecimal and as text.

    memory TABLE          memory x4000:100          memory x4000 x4005          memory R6:8
    """
    addresses = session.debugger.evaluator.resolve_range(text, DUMP_WORD_COUNT)
    session.print_lines(session.formatter.format_memory(addresses))
    _warn_if_decimal(session, text)


def _warn_if_decimal(session: ReplSession, text: str) -> None:
    """An address with no prefix was probably meant as hexadecimal."""
    if match := re.match(r"([0-9]{3,4})(?![\w+-])", text):
        number = match[1]
        session.print_lines(
            f"warning: {number} is decimal, which is x{int(number):04X}; did you mean x{number}?"
        )


@register_command("list [LOCATION]", "l", repeats=True)
def print_source(session: ReplSession, text: str) -> None:
    """Show the source around PC or a location. Repeat it for the next lines."""
    machine, evaluator = session.debugger.machine, session.debugger.evaluator
    pc = machine.state.pc
    centre = evaluator.source_map.parse_position(text, pc) if text else session.next_listing
    if not centre:
        if not (line := machine.program.find_line(evaluator.resolve_address(text) if text else pc)):
            print_disassembly(session, text)
            return
        centre = SourcePosition(line.file, line.number)
    line_count = len(evaluator.source_map.lines_by_file[centre.file])
    first = max(centre.line_number - LISTING_LENGTH // 2, 1)
    if first > line_count:
        raise UsageError(f"{centre.file} ends at line {line_count}")
    session.print_lines(session.formatter.format_source(centre.file, first, LISTING_LENGTH))
    session.next_listing = SourcePosition(centre.file, first + LISTING_LENGTH * 3 // 2)


@register_command("disassemble [ADDRESS[:COUNT]]", "dis")
def print_disassembly(session: ReplSession, text: str) -> None:
    """Show memory as instructions."""
    addresses = session.debugger.evaluator.resolve_range(text or "PC", LISTING_LENGTH)
    session.print_lines(session.formatter.format_disassembly(addresses))
    _warn_if_decimal(session, text)


@register_command("backtrace [N|all]", "bt", "where")
def print_call_stack(session: ReplSession, text: str) -> None:
    """Show the calls that led here, innermost first.

    Without N or `all`, it shows up to 30, and searches the run for up to a second.
    """
    max_call_count = None if text.lower() == "all" else parse_count(text, BACKTRACE_CALL_COUNT)
    frames = session.debugger.get_call_stack(max_call_count, None if text else BACKTRACE_SECONDS)
    session.print_lines(session.formatter.format_call_stack(frames))


@register_command("input [TEXT]")
def queue_keys(session: ReplSession, text: str) -> None:
    r"""Queue keys for the program, or show those that it has not read.

    input 12\n          input " a "
    """
    if text:
        is_quoted = len(text) > 1 and text[0] == text[-1] == '"'
        session.debugger.queue_keys(unescape_keys(text[1:-1] if is_quoted else text))
    state = session.debugger.machine.state
    session.print_lines(f'unread keys: "{escape_keys(state.keys[state.keys_read :])}"')


@register_command("os [on|off]")
def set_system_visible(session: ReplSession, text: str) -> None:
    """Have steps go into the operating system, or pass over it."""
    if text.lower() not in ("", "on", "off"):
        raise UsageError("the usage is `os on` or `os off`")
    if text:
        session.debugger.is_system_visible = text.lower() == "on"
    verb = "go into" if session.debugger.is_system_visible else "pass over"
    session.print_lines(f"steps {verb} the operating system")


@register_command("restart")
def restart_program(session: ReplSession, text: str) -> None:
    """Assemble the program again, and start on a fresh machine.

    Breakpoints and watches are kept, and follow their labels.
    """
    session.restart_program()
    session.print_stop(session.debugger.last_stop)


@register_command("help [COMMAND]", "h", "?")
def print_help(session: ReplSession, text: str) -> None:
    """List the commands, or explain one."""
    if text:
        command = COMMANDS.find_command(text)
        aliases = f"    (also {', '.join(command.aliases)})" if command.aliases else ""
        session.print_lines([command.usage + aliases, command.help_text])
    else:
        for command in COMMANDS.values():
            session.print_lines(f"{command.usage:<31} {command.help_text.splitlines()[0]}")


@register_command("quit", "q", "exit")
def quit_debugger(session: ReplSession, text: str) -> None:
    """Leave the debugger."""
    session.has_quit = True
