"""A handler for each request. It takes the arguments, and returns the body of the response."""

import os
from collections.abc import Callable
from typing import Any

from lc3hw.arguments import check_type
from lc3hw.errors import UsageError
from lc3hw.sim.debugger.dap.breakpoints import EditorBreakpoint
from lc3hw.sim.debugger.dap.connection import Json
from lc3hw.sim.debugger.dap.inspection import SCOPES, Inspector, format_reference
from lc3hw.sim.debugger.dap.session import THREAD_ID, Handler, Move, Session
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.evaluator import parse_register
from lc3hw.sim.debugger.source_map import SourcePosition
from lc3hw.sim.debugger.stop_event import StopEvent
from lc3hw.sim.runtime.console.escapes import unescape_keys
from lc3hw.sim.runtime.machine_config import OPTIONS, create_config
from lc3hw.sim.runtime.run_config import RunConfig

CAPABILITIES = (
    *("ConfigurationDoneRequest", "RestartRequest", "TerminateRequest", "ExceptionInfoRequest"),
    *("ConditionalBreakpoints", "HitConditionalBreakpoints", "FunctionBreakpoints"),
    *("InstructionBreakpoints", "DataBreakpoints", "StepBack", "SteppingGranularity"),
    *("SetVariable", "SetExpression", "EvaluateForHovers", "DelayedStackTraceLoading"),
    *("ReadMemoryRequest", "DisassembleRequest"),
)

HANDLERS: dict[str, Handler] = {}


def register_request(*commands: str) -> Callable[[Handler], Handler]:
    def add_handler(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(commands, handler))
        return handler

    return add_handler


# Starting and ending


@register_request("initialize")
def initialize_session(session: Session, arguments: Json) -> Json:
    session.client_options = arguments
    session.events.append(("initialized", {}))
    return {f"supports{name}": True for name in CAPABILITIES}


@register_request("launch")
def launch_program(session: Session, arguments: Json) -> None:
    programs: Any = arguments.get("program")
    check_type("program", programs, str | list, "a path, or a list of paths")
    if directory := arguments.get("cwd"):
        try:
            os.chdir(directory)
        except OSError as error:
            raise UsageError(f"`cwd`: {directory}: {error.strerror}") from None
    options = {name: arguments[key] for name in OPTIONS for key in _spell(name) if key in arguments}
    create_config(options)  # raises if one is invalid
    presets = [
        (location, values if isinstance(values, list) else [values])
        for location, values in arguments.get("set", {}).items()
    ]
    config = RunConfig(options, presets, input=arguments.get("input", "").encode())
    paths = [programs] if isinstance(programs, str) else programs
    debugger = Debugger([os.path.abspath(path) for path in paths], config, session.control)
    session.control.speed = arguments.get("speed") or debugger.machine.extensions.speed
    session.launch_options, session.has_started, session.move = arguments, False, None
    session.inspector = Inspector(
        debugger, _get_base(session, "lines"), _get_base(session, "columns")
    )
    for image in debugger.machine.program.images:
        for warning in image.warnings:
            session.print_message(warning.report() + "\n")
    for item in () if arguments.get("noDebug") else session.breakpoints:
        item.install(debugger)
        body = {"reason": "changed", "breakpoint": _describe_breakpoint(session, item)}
        session.events.append(("breakpoint", body))
    _start_if_ready(session)


def _spell(name: str) -> tuple[str, str]:
    """Return an option's name as in Python, and as is usual in JSON."""
    first, *others = name.split("_")
    return name, first + "".join(map(str.title, others))


def _get_base(session: Session, unit: str) -> int:
    return int(bool(session.client_options.get(f"{unit}StartAt1", True)))


@register_request("configurationDone")
def finish_configuration(session: Session, arguments: Json) -> None:
    session.is_configured = True
    _start_if_ready(session)


def _start_if_ready(session: Session) -> None:
    if session.inspector and session.is_configured and not session.has_started:
        debugger, options = session.debugger, session.launch_options
        session.has_started, session.move = True, Move(debugger.resume_from_entry, debugger.resume)
        if options.get("stopOnEntry") and not options.get("noDebug"):
            session.move = Move(lambda: debugger.last_stop)


@register_request("restart")
def restart_program(session: Session, arguments: Json) -> None:
    launch_program(session, arguments.get("arguments") or session.launch_options)


@register_request("terminate")
def terminate_program(session: Session, arguments: Json) -> None:
    session.move = None
    session.events.append(("terminated", {}))


@register_request("disconnect")
def close_session(session: Session, arguments: Json) -> None:
    session.is_closed = True


# Breakpoints


def _describe_breakpoint(session: Session, item: EditorBreakpoint) -> Json:
    body: Json = {"id": item.identifier, "verified": item.spec is not None}
    if item.spec is None:
        return body | {"message": item.message}
    if item.spec.address is None or item.is_watchpoint:
        return body
    body["instructionReference"] = format_reference(item.spec.address)
    return body | session.get_inspector().locate(item.spec.address)


def _replace_breakpoints(
    session: Session, key: object, arguments: Json, get_location: Callable[[Json], str]
) -> Json:
    is_active = session.inspector and not session.launch_options.get("noDebug")
    requests = [(get_location(options), options) for options in arguments.get("breakpoints") or []]
    group = session.breakpoints.replace_group(
        key, requests, session.debugger if is_active else None
    )
    return {"breakpoints": [_describe_breakpoint(session, item) for item in group]}


@register_request("setBreakpoints")
def set_line_breakpoints(session: Session, arguments: Json) -> Json:
    source, offset = arguments["source"], 1 - _get_base(session, "lines")
    path = source.get("path") or source["name"]
    return _replace_breakpoints(
        session,
        ("source", path),
        arguments,
        lambda b: str(SourcePosition(path, b["line"] + offset)),
    )


@register_request("setFunctionBreakpoints")
def set_label_breakpoints(session: Session, arguments: Json) -> Json:
    return _replace_breakpoints(session, "label", arguments, lambda options: options["name"])


@register_request("setInstructionBreakpoints")
def set_address_breakpoints(session: Session, arguments: Json) -> Json:
    def get_location(options: Json) -> str:
        return f"{options['instructionReference']} + {options.get('offset', 0)}"

    return _replace_breakpoints(session, "address", arguments, get_location)


@register_request("setDataBreakpoints")
def set_watchpoints(session: Session, arguments: Json) -> Json:
    return _replace_breakpoints(session, "data", arguments, lambda options: options["dataId"])


@register_request("setExceptionBreakpoints")
def ignore_exception_filters(session: Session, arguments: Json) -> None:
    """There are none: every exception stops the program."""


@register_request("dataBreakpointInfo")
def describe_watchpoint(session: Session, arguments: Json) -> Json:
    name = arguments["name"]
    if reference := arguments.get("variablesReference"):
        target = session.get_inspector().list_variables(reference)[name]
    else:
        target = parse_register(name) or session.debugger.evaluator.resolve_range(name)
    if target in ("PC", "PSR", "CC"):
        return {"dataId": None, "description": "only memory and R0 to R7 can be watched"}
    if not isinstance(target, str):
        words = target if isinstance(target, range) else range(target, target + 1)
        target = f"x{words.start:04X}:{len(words)}"
    return {"dataId": target, "description": name, "accessTypes": ["write"]}


# Moves


def _register_move(command: str, run: Callable[[Debugger], StopEvent]) -> None:
    @register_request(command)
    def start_move(session: Session, arguments: Json) -> Json:
        debugger = session.debugger
        session.move = Move(
            lambda: run(debugger), debugger.resume if command == "continue" else None
        )
        return {"allThreadsContinued": True} if command == "continue" else {}


_register_move("continue", Debugger.resume)
_register_move("next", Debugger.step_over)
_register_move("stepIn", Debugger.step_into)
_register_move("stepOut", Debugger.step_out)
_register_move("stepBack", Debugger.step_back)
_register_move("reverseContinue", Debugger.resume_backward)


@register_request("pause")
def pause_program(session: Session, arguments: Json) -> None:
    if session.move:
        session.is_pause_requested = True
        session.debugger.cancel_move()


# State


@register_request("threads")
def list_threads(session: Session, arguments: Json) -> Json:
    return {"threads": [{"id": THREAD_ID, "name": "LC-3"}]}


@register_request("stackTrace")
def list_frames(session: Session, arguments: Json) -> Json:
    start, count = arguments.get("startFrame", 0), arguments.get("levels", 0)
    return {"stackFrames": session.get_inspector().get_frames(start, count)}


@register_request("source")
def get_source(session: Session, arguments: Json) -> Json:
    return {"content": session.get_inspector().get_system_source(arguments["sourceReference"])}


@register_request("exceptionInfo")
def describe_exception(session: Session, arguments: Json) -> Json:
    event = session.debugger.last_stop
    identifier = event.reason and event.reason.finding or "error"
    description = session.describe_stop(event)
    return {"exceptionId": identifier, "description": description, "breakMode": "always"}


@register_request("scopes")
def list_scopes(session: Session, arguments: Json) -> Json:
    scopes = SCOPES.items()
    return {"scopes": [{"name": n, "variablesReference": r, "expensive": False} for r, n in scopes]}


@register_request("variables")
def list_variables(session: Session, arguments: Json) -> Json:
    inspector, start = session.get_inspector(), arguments.get("start", 0)
    items = list(inspector.list_variables(arguments["variablesReference"]).items())
    if arguments.get("filter") == "named" and arguments["variablesReference"] not in SCOPES:
        items = []
    return {
        "variables": [
            {"name": name, **inspector.describe_variable(target)}
            for name, target in items[start:][: arguments.get("count") or None]
        ]
    }


@register_request("setVariable")
def assign_variable(session: Session, arguments: Json) -> Json:
    inspector = session.get_inspector()
    target = inspector.list_variables(arguments["variablesReference"])[arguments["name"]]
    text = arguments["value"].strip()
    if isinstance(target, range):  # as it is shown: a string, or a list in brackets
        session.debugger.assign_value(target.start, text.removeprefix("[").removesuffix("]"))
    else:
        session.debugger.assign_value(target, text)
    _invalidate_views(session)
    return inspector.describe_variable(target)


@register_request("setExpression")
def assign_expression(session: Session, arguments: Json) -> Json:
    session.debugger.assign_value(arguments["expression"], arguments["value"])
    _invalidate_views(session)
    return session.get_inspector().evaluate(arguments["expression"])


def _invalidate_views(session: Session) -> None:
    """Other values may depend on the one that was set, and the frames do on PC."""
    if session.client_options.get("supportsInvalidatedEvent"):
        session.events.append(("invalidated", {"areas": ["stacks", "variables"]}))


@register_request("evaluate")
def evaluate_expression(session: Session, arguments: Json) -> Json:
    """In the debug console, a line is input while the program runs."""
    text, is_console = arguments["expression"], arguments.get("context") == "repl"
    if is_console and session.move:
        session.keys += (text[:-1] if text.endswith("\\") else f"{text}\n").encode()
    elif is_console and text.startswith("input "):
        session.debugger.queue_keys(unescape_keys(text.removeprefix("input ")))
    else:
        body = session.get_inspector().evaluate(text)
        return {"result": body.pop("value"), **body}
    return {"result": "", "variablesReference": 0}


@register_request("readMemory")
def read_memory(session: Session, arguments: Json) -> Json:
    reference, offset = arguments["memoryReference"], arguments.get("offset", 0)
    return session.get_inspector().read_memory(reference, offset, arguments["count"])


@register_request("disassemble")
def disassemble_memory(session: Session, arguments: Json) -> Json:
    inspector = session.get_inspector()
    start = inspector.resolve_reference(arguments["memoryReference"])
    start += arguments.get("offset", 0) + arguments.get("instructionOffset", 0)
    return {"instructions": list(inspector.disassemble(start, arguments["instructionCount"]))}
