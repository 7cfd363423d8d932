"""Bugs for the example cores. One source has them all, and the input `bug` selects one."""

import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from lc3hw.sim.engines.core.core_file import read_core_file
from lc3hw.sim.engines.core.model import CoreModel, read_module

EXAMPLES = Path(__file__).parents[3] / "examples/cores"


class Bug(NamedTuple):
    core: str
    context: str  #: the source around the expression, which is between « and »
    replacement: str
    opcodes: str  #: exactly those that it breaks


BUGS = {
    "imm5 is zero-extended": Bug(
        "textbook", "«{{11{ir[4]}}, ir[4:0]}»", "{11'd0, ir[4:0]}", "ADD AND"
    ),
    "offset6 has 5 bits": Bug(
        "textbook", "«{{10{ir[5]}}, ir[5:0]}»", "{{11{ir[4]}}, ir[4:0]}", "LDR STR"
    ),
    "offset11 has 9 bits": Bug(
        "textbook", "«{{5{ir[10]}}, ir[10:0]}»", "{{7{ir[8]}}, ir[8:0]}", "JSR"
    ),
    "trapvect8 is sign-extended": Bug(
        "textbook", "«{8'd0, ir[7:0]}»", "{{8{ir[7]}}, ir[7:0]}", "TRAP"
    ),
    "NOT negates": Bug("textbook", "«~sr1_out»", "-sr1_out", "NOT"),
    "AND is OR": Bug("textbook", "«sr1_out & operand»", "sr1_out | operand", "AND"),
    "ADD loses a carry": Bug(
        "textbook",
        "«sr1_out + operand»",
        "{sr1_out[15:12] + operand[15:12], sr1_out[11:0] + operand[11:0]}",
        "ADD",
    ),
    "BR ignores P": Bug("textbook", "| «ir[9] & p»", "1'b0", "BR"),
    "JSRR is JSR": Bug("textbook", "next_state = «ir[11]» ?", "1'b1", "JSR"),
    "a load does not wait": Bug("textbook", "«mem_ready» ? S_LOAD :", "1'b1", "LD LDI LDR"),
    "LDI waits one cycle only": Bug(
        "textbook", "«mem_ready» ? S_LDI_ADDRESS", "was_reading", "LDI"
    ),
    "STI is ST": Bug("textbook", "default: next_state = «S_STI_READ»", "S_STORE_DATA", "STI"),
    "TRAP hangs": Bug("textbook", "? «S_TRAP_JUMP» :", "S_TRAP_READ", "TRAP"),
    "LD is LDI": Bug("textbook", "S_LD:    next_state = «S_READ»", "S_LDI_READ", "LD"),
    "ADD after STR is wrong": Bug(
        "textbook",
        "ir[5] ? {{11{ir[4]}}, ir[4:0]} : «sr2_out»",
        "sr2_out ^ (last_opcode == 7 && state == S_ADD)",
        "ADD",
    ),
    "JMP drops bit 15": Bug("compact", "JMP: pc <= «base»", "base & 16'h7FFF", "JMP"),
    "JSRR R7 uses the new R7": Bug(
        "compact", "10:0])) : «base»", "ir[8:6] == 7 ? pc : base", "JSR"
    ),
    "LEA is off by one": Bug("compact", "LEA: write_result(«near»", "near - 1'b1", "LEA"),
    "BR needs all codes": Bug("compact", "if («|(ir[11:9] & nzp)»)", "ir[11:9] == nzp", "BR"),
    "TRAP links to itself": Bug(
        "compact", "regs[7] <= «pc»;\n                pc <= read_data", "pc - 1'b1", "TRAP"
    ),
    "LDI is LD": Bug("compact", "address = «read_data»", "opcode == LDI ? near : read_data", "LDI"),
    "LDI also stores": Bug("compact", "write = «opcode == STI»", "1'b1", "LDI"),
    "STR does not store": Bug(
        "compact", "write = «opcode inside {ST, STR}»", "opcode == ST", "STR"
    ),
    "ADD saturates": Bug(
        "compact",
        "«base + operand»",
        "base == 16'h7FFF && operand == 1 ? base : base + operand",
        "ADD",
    ),
    "loads set no codes": Bug(
        "compact",
        "nzp <= «get_condition_codes(value)»",
        "state == LOAD ? nzp : get_condition_codes(value)",
        "LD LDI LDR",
    ),
    "NOT of R5 reads R4": Bug("compact", "«~base»", "ir[8:6] == 5 ? ~regs[4] : ~base", "NOT"),
}
#: Only a proof finds this one
RARE_BUG = Bug(
    "compact",
    "«base & operand»",
    "base == 16'hBEEF && operand == 16'h1234 ? 16'd1 : base & operand",
    "AND",
)
ALL_BUGS = [*BUGS.values(), RARE_BUG]
HISTORY = """reg was_reading; reg [3:0] last_opcode;
    always @(posedge clk) begin was_reading <= mem_re; if (ld_ir) last_opcode <= ir[15:12]; end
    // Control signals"""


def inject_bugs(text, core_name):
    edits = []
    for number, bug in enumerate(ALL_BUGS, 1):
        if bug.core == core_name:
            before, old, after = re.split("[«»]", bug.context)
            assert text.count(before + old + after) == 1, bug
            start = text.index(before + old + after) + len(before)
            edits.append((start, old, f"(bug == {number} ? ({bug.replacement}) : ({old}))"))
    for start, old, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[start + len(old) :]
    return text.replace("    input", "    input [7:0] bug,\n    input", 1).replace(
        "// Control signals", HISTORY
    )


@cache
def read_example(name):
    core = read_core_file(EXAMPLES / f"{name}.toml")
    with TemporaryDirectory() as directory:
        path = Path(directory, "core.sv")
        path.write_text(inject_bugs(Path(core.sources[-1]).read_text(), name))
        return core, *read_module(core._replace(sources=[*core.sources[:-1], str(path)]))


def create_model(name, bug=None, **changes):
    core, module, declarations = read_example(name)
    inputs = {"bug": ALL_BUGS.index(bug) + 1 if bug else 0}
    return CoreModel(core._replace(inputs=inputs, **changes), module, declarations)
