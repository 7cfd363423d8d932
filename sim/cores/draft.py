"""Drafts a core file: it guesses from the netlist, and settles the timing by running a program."""

import json
import os
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.backends.simulator import Probe, count_words
from lc3hw.sim.backends.verilog.declarations import Declarations
from lc3hw.sim.backends.verilog.expressions import describe_unknown_name
from lc3hw.sim.backends.verilog.sources import SourceError, StagedSources
from lc3hw.sim.cores.campaign import Campaign
from lc3hw.sim.cores.guesses import PC_NAME, CoreGuesser, find_name, list_top_modules
from lc3hw.sim.engines.core.core_file import (
    REGISTER_FILE,
    CoreFile,
    MemorySpec,
    expand_register_file,
)
from lc3hw.sim.engines.core.mismatch import run_reference
from lc3hw.sim.engines.core.model import CoreModel, read_module
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import iterate_steps
from lc3hw.toolchain.assembler.assembly import assemble

MAX_TRIED_MODULES = 3
TRIAL_CYCLES = 600
#: It has only instructions that even a partial core has, and stores TRIAL_RESULT.
TRIAL_PROGRAM = """
    .ORIG x3000
    AND R0, R0, #0
    ADD R1, R0, #13
    ADD R2, R1, R1
    NOT R3, R2
    BRn #1
    ADD R3, R3, #1
    ADD R3, R3, R1
    JSR #0
    STR R3, R7, #20
    ST R3, #20
    .END
"""
TRIAL_STEPS, TRIAL_RESULT = 7, 0xFFF2
OPTIONAL_OPCODES = frozenset(("RTI", "RESERVED"))
PORT_KEYS = ("address", "read_data", "write_data", "write_enable")


class Draft:
    def __init__(self, paths: Sequence[str], declarations: Declarations, top: str) -> None:
        modules = declarations.modules
        used_paths = {modules[name].path for name in declarations.find_hierarchy(top)}
        unused_paths = {module.path for module in modules.values()} - used_paths
        sources = [path for path in paths if path not in unused_paths]
        core = CoreFile("the draft", sources, top, "", MemorySpec(), include_directories=["."])
        self.module, self.declarations = read_module(core)
        guesser = CoreGuesser(self.module)
        self.comments: dict[str, str] = {}  #: by key
        self.is_working = False
        core = core._replace(
            clock=guesser.clock, reset=guesser.find_reset(), memory=guesser.find_memory()
        )
        used_inputs = {
            name.lstrip("!") for name in (core.reset, *core.memory) if isinstance(name, str)
        }
        inputs = [name for name in guesser.inputs if name not in used_inputs]
        pulse = find_name((n for n in inputs if guesser.widths[n] == 1), r"\b(run|start|go)\b")
        start_input = find_name((n for n in inputs if guesser.widths[n] == 16), PC_NAME)
        values = {n: isa.USER_SPACE * (n == start_input) for n in inputs if n != pulse}
        self.registers = guesser.find_registers()
        self.core = core._replace(start_pulse=pulse, inputs=values, skip_opcodes=OPTIONAL_OPCODES)
        self.comments |= {
            "start": "TODO: PC after reset",
            "edition": "TODO: 2 if LEA sets the condition codes and TRAP links through R7",
            "skip_opcodes": "TODO: the opcodes that the core lacks",
        }
        if core.memory.array or all(getattr(core.memory, key) for key in PORT_KEYS):
            try:
                self._run_trials()
            except Error as error:
                self.comments["top"] = f"TODO: {error.diagnostics[0].message.partition('\n')[0]}"

    def _create_model(self, **changes: Any) -> CoreModel:
        core = self.core._replace(registers=expand_register_file(self.registers), **changes)
        return CoreModel(core, self.module, self.declarations)

    def _record_trial(self, model: CoreModel) -> list[dict[str, int]]:
        """Return the signals in each cycle."""
        simulator, start = model.select_simulator(is_fast=False), model.core.start
        words = assemble(TRIAL_PROGRAM).blocks[0].words[: isa.MEMORY_WORDS - start]
        simulator.get_memory("ram")[start : start + len(words)] = array("H", words)
        # An address may pass through device space, which would end the run.
        model.reset_core({"device_start": isa.WORD})
        names = [*REGISTER_FILE, "pc", "store.enable", "store.data", "store.address"]
        names += ["state"] * ("state" in model.widths)
        (rows,) = simulator.run(TRIAL_CYCLES, [Probe(tuple(names))]).samples
        row_length = len(names) - 1 + count_words(model.widths[names[-1]])
        return [
            dict(zip(names, rows[index : index + row_length], strict=False))
            | {
                names[-1]: int.from_bytes(
                    rows[index + len(names) - 1 : index + row_length], "little"
                )
            }
            for index in range(0, len(rows), row_length)
        ]

    def _run_trials(self) -> None:
        try:
            model = self._create_model()
        except SourceError as error:
            if not all(d.message.endswith("is a latch") for d in error.diagnostics):
                raise
            self.comments["allow_latches"] = f"TODO: {error.diagnostics[0].message}"
            self.core = self.core._replace(allow_latches=True)
            model = self._create_model()
        if "PC" in self.registers:
            self.core = self.core._replace(start=self._record_trial(model)[0]["pc"])
            del self.comments["start"]
        memory = self.core.memory
        # A core that waits for a slow memory also works with a faster one.
        for latency in [None] if memory.array or memory.ready else [3, 2, 1, 0]:
            model = self._create_model(memory=memory._replace(latency=latency))
            cycles = self._record_trial(model)
            self.is_working = any(
                c["store.enable"] and c["store.data"] == TRIAL_RESULT for c in cycles
            )
            boundary = self._find_boundary(model, cycles)
            if self.is_working or boundary:
                self.core = self.core._replace(memory=model.core.memory, boundary=boundary)
                self._choose_edition()
                return
        self.comments["top"] = "TODO: a trial program did not run correctly, so check every guess"
        if not (memory.array or memory.ready):
            self.core = self.core._replace(memory=memory._replace(latency=1))
            self.comments["latency"] = "TODO: clock edges from the address to read_data"

    def _find_boundary(self, model: CoreModel, cycles: list[dict[str, int]]) -> str | None:
        """Return a condition under which the registers go through the values of the semantics."""
        if "PC" not in self.registers:
            return None
        state, start = State(), model.core.start
        state.memory[:], state.pc = array("H", model.simulator.get_memory("ram")), start
        steps = list(iterate_steps(run_reference(state, TRIAL_STEPS)))
        has_registers = "R3" in model.testbench.named_variables
        expected = [(step.pc, step.registers[3] * has_registers) for step in steps]
        machine = model.testbench.state_machine
        conditions = {"1": cycles}
        for value in dict.fromkeys(cycle["state"] for cycle in cycles) if machine else ():
            runs = (next(run) for key, run in groupby(cycles, lambda c: c["state"]) if key == value)
            text = model.state_names.get(value) or (value if value < 256 else hex(value))
            conditions[f"{machine and machine.name} == {text}"] = list(runs)
        for increment in 0, 1:
            for condition, rows in conditions.items():
                actual = [(row["pc"] - increment, row["R3"]) for row in rows[1 : TRIAL_STEPS + 1]]
                pairs = zip(actual, expected, strict=False)
                if (
                    len(actual) == TRIAL_STEPS
                    and actual[3:] == expected[3:]
                    and all(a[0] == e[0] for a, e in pairs)
                ):
                    self.registers["PC"] += " - 1" * increment
                    return condition
        return None

    def _choose_edition(self) -> None:
        """Take the edition in which the fewest directed tests fail."""
        campaigns = [
            Campaign(self._create_model(edition=n, skip_opcodes=frozenset())) for n in isa.EDITIONS
        ]
        failure_counts = []
        for campaign in campaigns:
            campaign.run_directed_tests(["BR", "LD", "JMP", "LEA", "TRAP"])
            results = campaign.opcodes[isa.Opcode.LEA], campaign.opcodes[isa.Opcode.TRAP]
            failure_counts.append(sum(r.failed_count / (r.test_count or 1) for r in results))
        campaign = campaigns[failure_counts.index(min(failure_counts))]
        if min(failure_counts) < max(failure_counts):
            del self.comments["edition"]
        campaign.run_directed_tests(
            ["ST", "ADD", "AND", "NOT", "LDR", "STR", "LDI", "STI", "JSR", "RTI", "RESERVED"]
        )
        results_by_name = {opcode.name: result for opcode, result in campaign.opcodes.items()}
        missing = [
            n
            for n, r in results_by_name.items()
            if r.failed_count >= 0.9 * r.test_count and r.status != "pass"
        ]
        skipped = OPTIONAL_OPCODES.intersection(missing)
        self.core = self.core._replace(edition=campaign.core.edition, skip_opcodes=skipped)
        del self.comments["skip_opcodes"]
        if others := [name for name in missing if name not in skipped]:
            self.comments["skip_opcodes"] = (
                f"TODO: missing, wrong or untestable: {', '.join(others)}"
            )
        if self.core.edition == 2 and "RTI" in skipped:  # so nothing needs the privilege
            if psr := self.registers.pop("PSR", None):
                self.registers.setdefault("CC", f"{psr}[2:0]")
            self.registers = {k: v for k, v in self.registers.items() if not k.startswith("Saved")}

    def _format_key(self, key: str, value: Any, hint: str = "") -> Iterator[str]:
        """An unknown value is commented out if there is a `hint`, and otherwise left out."""
        if value is None:
            yield from [f'# {key} = ""  # TODO: {hint}'] * bool(hint)
            return
        is_word = type(value) is int and (value > 9 or key == "start")
        text = f"0x{value:04X}" if is_word else json.dumps(value, ensure_ascii=False)
        if isinstance(value, list) and len(text) > 80:
            text = (
                "[\n" + "".join(f"    {json.dumps(v, ensure_ascii=False)},\n" for v in value) + "]"
            )
        comment = self.comments.get(key)
        yield f"{key if re.fullmatch(r'\w+', key) else json.dumps(key)} = {text}" + (
            f"  # {comment}" if comment else ""
        )

    def format_lines(self, directory: str) -> Iterator[str]:
        core, memory = self.core, self.core.memory
        sources = [
            os.path.relpath(path, directory or ".").replace(os.sep, "/") for path in core.sources
        ]
        yield from self._format_key("sources", sources)
        values = core._asdict() | {
            "skip_opcodes": sorted(core.skip_opcodes),
            "allow_latches": core.allow_latches or None,
        }
        hints = {
            "reset": "the reset input, after `!` if it is active low",
            "boundary": "true in an instruction's first cycle; without it, stores are compared",
        }
        for key in [
            "top",
            "edition",
            "skip_opcodes",
            "clock",
            "reset",
            "start_pulse",
            "start",
            "boundary",
            "allow_latches",
        ]:
            yield from self._format_key(key, values[key], hints.get(key, ""))
        yield "\n[memory]"
        if memory.array:
            yield from self._format_key(
                "array", memory.array if len(memory.array) > 1 else memory.array[0]
            )
        for key, value in [] if memory.array else memory._asdict().items():
            yield from self._format_key(
                key, None if value == () else value, "not found" * (key in PORT_KEYS)
            )
        yield "\n[registers]"
        keys = (
            ["R"] * ("R0" not in self.registers) + ["PC"] + ["CC"] * ("PSR" not in self.registers)
        )
        for key in dict.fromkeys([*self.registers, *keys]):
            yield from self._format_key(key, self.registers.get(key), "not found")
        if core.inputs:
            yield "\n[inputs]  # TODO: check the constant that each of these is tied to"
        for name, value in core.inputs.items():
            yield from self._format_key(name, value)


def draft_core_file(paths: Sequence[str], directory: str = "", top: str | None = None) -> str:
    """Return the text of a core file that will be saved in `directory`."""
    declarations = Declarations(StagedSources(paths, ["."]).texts)
    if top and top not in declarations.modules:
        raise Error(describe_unknown_name("module", top, declarations.modules))
    drafts, errors = [], []
    for name in [top] if top else list_top_modules(declarations)[:MAX_TRIED_MODULES]:
        try:
            drafts.append(Draft(paths, declarations, name))
        except Error as error:
            errors.append(error)
        if drafts and drafts[-1].is_working:
            return "".join(f"{line}\n" for line in drafts[-1].format_lines(directory))
    if errors or not drafts:
        raise errors[0] if errors else Error(f"no module with ports is in {', '.join(paths)}")
    draft = min(drafts, key=lambda draft: len(draft.core.inputs))
    return "".join(f"{line}\n" for line in draft.format_lines(directory))
