"""Reduces a failing run to the few instructions and operands that still fail."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lc3hw import isa
from lc3hw.sim.cores.builder import GeneratedProgram
from lc3hw.sim.cores.cases import Case, Instruction
from lc3hw.sim.engines.core.mismatch import Mismatch, StepTracer, run_reference

HISTORY_LENGTHS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256)
MAX_ATTEMPTS = 1500


class FailedRun(NamedTuple):
    program: GeneratedProgram
    mismatch: Mismatch


type CaseChecker = Callable[[Case], FailedRun | None]


def extract_cases(run: FailedRun, length: int) -> Iterator[Case]:
    """Yield the last `length` steps of `run`, with fewer or more of the state before them."""
    state, tracer = run.program.start.copy(), StepTracer()
    run_reference(state, run.mismatch.step_index + 1 - length)
    registers, cc, address = state.registers[:], state.cc, state.pc
    inputs: dict[int, int] = {}
    outputs: set[int] = set()
    instructions = []
    for _ in range(length):
        step = tracer.trace_step(state)
        inputs |= {number: registers[number] for number in step.registers.keys() - outputs}
        outputs |= step.written_registers
        instructions.append(Instruction(step.word, [word for _, word in step.loads]))
    # A wrong instruction may read or overwrite any register, but the setup needs some too.
    others = [{number: registers[number]} for number in range(8) if number not in inputs]
    for extra in {}, {number: registers[number] for number in outputs}, *others:
        for own_address, own_cc in (None, None), (None, cc), (address, cc), (address, None):
            yield Case(instructions, inputs | extra, own_cc, own_address, run.program.latency)


def _list_simpler_cases(case: Case) -> Iterator[Case]:
    instructions, size = list(case.instructions), len(case.instructions) // 2
    while size:
        for start in range(0, len(instructions), size):
            yield case._replace(instructions=instructions[:start] + instructions[start + size :])
        size //= 2
    for field in "address", "latency", "cc":
        is_branch = any(isa.OPCODE(word) == isa.Opcode.BR for word, _ in instructions)
        if getattr(case, field) is not None and not (field == "cc" and is_branch):
            yield case._replace(**{field: None})  # type: ignore[arg-type]
    for number in case.registers:
        yield case._replace(registers={n: v for n, v in case.registers.items() if n != number})


def _reduce_case(case: Case, run: FailedRun, check_case: CaseChecker) -> FailedRun:
    candidates = _list_simpler_cases(case)
    for _ in range(MAX_ATTEMPTS):
        if not (candidate := next(candidates, None)):
            break
        if simpler_run := check_case(candidate):
            run, candidates = simpler_run, _list_simpler_cases(candidate)
    return run


def shrink_failure(run: FailedRun, check_case: CaseChecker) -> FailedRun | None:
    """`check_case` returns the run of a case if it fails. Return None if no short case does."""
    step_count, result = run.mismatch.step_index + 1, None
    for length in sorted({min(length, step_count) for length in HISTORY_LENGTHS}):
        for case in extract_cases(run, length):
            if failed_run := check_case(case):
                result = _reduce_case(case, failed_run, check_case)
                # The first instructions that remain may only compute operands for the last.
                if 1 < len(result.program.tested_steps) < length:
                    return shrink_failure(result, check_case) or result
                return result
    return None
