"""Writes a failing program as assembly source, and a waveform of the core as it goes wrong."""

import os
import re
import shlex
import zlib
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.file_formats import SOURCE
from lc3hw.files import open_output, read_bytes, translate_os_errors
from lc3hw.isa.instruction_table import STANDARD_INSTRUCTIONS
from lc3hw.sim.cores.campaign import Failure
from lc3hw.sim.cores.runner import ProgramRunner
from lc3hw.sim.engines.core.mismatch import get_step
from lc3hw.sim.engines.rtl.waveform import open_waveform
from lc3hw.sim.model.trace_record import RECORD
from lc3hw.toolchain.disassembler.instruction import format_operands, get_target_address

CYCLES_BEFORE, CYCLES_AFTER = 1000, 300  #: the start of the wrong instruction, in a waveform
MAX_SOURCE_BYTES = 1_000_000
CHECKSUM_LINE = "; Written by `lc3hw verify`, which replaces it unless it is edited ({:08X}).\n"


class FailureFiles(NamedTuple):
    source: str | None = None
    waveform: str | None = None
    replay: str | None = None  #: a command
    problem: str | None = None  #: why a file could not be written


def format_statements(failure: Failure) -> Iterator[str]:
    """Yield the program's blocks, the first of which is where the core starts."""
    program, mismatch = failure.run
    words, code_addresses = dict(program.words), set(program.code_addresses)
    last_step = get_step(program.expected, len(program.expected) // RECORD.size - 1)
    if last_step and last_step.pc not in words and last_step.pc < isa.DEVICE_SPACE:
        words[last_step.pc] = isa.OPCODE.encode(isa.Opcode.TRAP) | isa.TRAPS["HALT"]
        code_addresses.add(last_step.pc)
    addresses = sorted(words, key=lambda address: address - program.start.pc & isa.WORD)
    for _, run in groupby(enumerate(addresses), key=lambda pair: pair[1] - pair[0]):
        block = [address for _, address in run]
        yield f".ORIG x{block[0]:04X}"
        for address in block:
            word = words[address]
            spec = STANDARD_INSTRUCTIONS.decode_word(word) if address in code_addresses else None
            text = f"{spec.name} {format_operands(spec, word)}" if spec else f".FILL x{word:04X}"
            target = get_target_address(spec, word, address) if spec else None
            comments = [] if target is None else [f"x{target:04X}"]
            comments += ["wrong"] * (address == mismatch.accesses.address)
            yield f"{text:<20}; {', '.join(comments)}" if comments else text.rstrip()
        yield ".END"


def _is_unedited(path: str) -> bool:
    first_line, newline, rest = read_bytes(path, MAX_SOURCE_BYTES).partition(b"\n")
    return first_line + newline == CHECKSUM_LINE.format(zlib.crc32(rest)).encode()


def write_failure_files(
    runner: ProgramRunner, failure: Failure, directory: str, force: bool = False
) -> FailureFiles:
    """A file that cannot be written is reported in the result, so that the verdict is not lost."""
    model, (program, mismatch) = runner.model, failure.run
    name = re.sub(r"[^\w-]", "_", os.path.splitext(os.path.basename(failure.name))[0])
    stem = os.path.join(
        directory, name if failure.name in isa.Opcode.__members__ else f"{name}-failure"
    )
    files = FailureFiles()
    try:
        with translate_os_errors("create", directory):
            os.makedirs(directory, exist_ok=True)
        cycle = runner.run_program(program).cycle_count
        engine = runner.create_engine(program.latency)
        window = max(cycle - CYCLES_BEFORE, 0), cycle + CYCLES_AFTER
        if model.has_steps:
            program = program._replace(
                expected=program.expected[: (mismatch.step_index + 1) * RECORD.size]
            )
        with open_waveform(
            engine, f"{stem}.vcd", window=window, inputs=model.input_paths, force=force
        ):
            runner.run_program(program, engine)
        files = files._replace(waveform=f"{stem}.vcd")
        if program.words:
            path = f"{stem}.asm"
            lines = [
                f"; {line}" for line in (mismatch.format_subject(), *mismatch.format_details())
            ]
            lines += (" " * 8 + statement for statement in format_statements(failure))
            text = "".join(f"{line}\n" for line in lines).encode()
            with open_output(
                path, SOURCE, force=force, is_reproducible=lambda: _is_unedited(path)
            ) as file:
                file.write(CHECKSUM_LINE.format(zlib.crc32(text)).encode() + text)
            files = files._replace(
                source=path, replay=_format_replay(runner, path, program.latency)
            )
    except Error as error:
        return files._replace(problem=error.diagnostics[0].message)
    return files


def _format_replay(runner: ProgramRunner, path: str, latency: int | None) -> str:
    core = runner.core
    if runner.model.find_missing_registers():
        return shlex.join(["lc3hw", "verify", core.path, path])
    flags = ["--start", f"x{core.start:04X}"] * (core.start != isa.USER_SPACE)
    flags += ["--memory-latency", str(latency)] * bool(latency)
    return shlex.join(["lc3hw", "sim", "--core", core.path, "--check", *flags, path])
