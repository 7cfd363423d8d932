"""Warnings for legal code that is almost certainly a bug. An uncertain case gets none."""

from bisect import bisect_left
from itertools import pairwise, takewhile

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.isa.instruction_table import (
    InstructionSet,
)
from lc3hw.toolchain.assembler.mnemonics import (
    END,
    FILL,
    FOREIGN_MNEMONICS,
    LABEL_ONLY,
)
from lc3hw.toolchain.assembler.numbers import parse_number_with_base
from lc3hw.toolchain.objects.image import DATA, INSTRUCTION, RESERVED
lazy from lc3hw.toolchain.assembler.layout import Assembly, Section
lazy from lc3hw.toolchain.assembler.parser import Statement

_CODE_THEN_DATA = bytes([INSTRUCTION, DATA]), bytes([INSTRUCTION, RESERVED])
_HALT = isa.OPCODE.encode(Opcode.TRAP) | isa.TRAPS["HALT"]
_RET = isa.OPCODE.encode(Opcode.JMP) | isa.SR1.encode(isa.LINK)
_FOREIGN_COMMENT_MARKERS = ("#", "*", "--", "%", "!", "/", "'")


def run_lints(assembly: Assembly) -> None:
    _check_labels(assembly)
    if assembly.parsed.log.error_count:  # words may be wrong, and code may be missing
        return
    for first_label, *other_labels in assembly.spellings.values():
        for label in other_labels:
            assembly.reporter.report_case_collision(label, first_label)
    if assembly.parsed.placement.origin is None:
        _check_entry_point(assembly)
    origins = {section.origin for section in assembly.sections if section.words}
    for section in assembly.sections:
        _check_fallthrough_into_data(assembly, section)
        is_continued = assembly.parsed.placement.is_continued and section is assembly.sections[-1]
        if section.origin + len(section.words) not in origins and not is_continued:
            _check_block_end(assembly, section)
    for statement in assembly.parsed.ignored_statements:
        if statement.spec.name and statement.spec is not END:
            assembly.reporter.report_code_after_end(statement)
            break


def _check_labels(assembly: Assembly) -> None:
    for label, statement in assembly.labels.items():
        key = label.upper()
        if key[0] in "X0" and _is_hex(key) and label in assembly.referenced_labels:
            assembly.reporter.report_label_shadows_number(label)
        elif statement.spec is LABEL_ONLY or not key[0].isalpha():
            is_unused = statement.label_count == 1 and label not in assembly.referenced_labels
            if is_unused:
                _check_unused_label(assembly, statement, key)


def _is_hex(key: str) -> bool:
    number = parse_number_with_base(key)
    return number is not None and number[1] == 16


def _check_unused_label(assembly: Assembly, statement: Statement, key: str) -> None:
    """Any unknown word parses as a label, so check whether an unused one is something else."""
    instruction_set = assembly.parsed.instruction_set
    if statement.spec is not LABEL_ONLY:
        if key in _FOREIGN_COMMENT_MARKERS:
            assembly.reporter.report_foreign_comment(statement)
    elif statement.tokens[0].endswith(":"):
        if (spec := instruction_set.specs_by_mnemonic.get(key)) and not spec.operands:
            assembly.reporter.report_unintended_label(statement, key)
    elif key in FOREIGN_MNEMONICS and _may_be_exported(assembly, statement):
        assembly.reporter.report_foreign_label(statement)
    elif key in FOREIGN_MNEMONICS or key.startswith(".") and key[1:2].isalpha():
        assembly.parsed.reporter.report_unknown_mnemonic(statement, 0)
    elif _is_hex(key) and len(key) > 2:
        assembly.reporter.report_unintended_label(statement, f".FILL {statement.tokens[0]}")
    elif key.startswith("TRAP") and _is_hex(key[4:]):
        assembly.reporter.report_unintended_label(statement, f"TRAP {statement.tokens[0][4:]}")
    elif suggestion := suggest_operandless_mnemonic(key, instruction_set):
        assembly.reporter.report_unintended_label(statement, suggestion)


def _may_be_exported(assembly: Assembly, statement: Statement) -> bool:
    """Return whether another source or a grading file may refer to this unused label.

    That is plausible where an instruction would be unreachable: after data or a jump, or at the
    start of a block that is not a main program.
    """
    section = next(s for s in assembly.sections if s.statements[-1].line >= statement.line)
    index = bisect_left(section.statements, statement.line, key=lambda other: other.line)
    previous = section.statements[index - 1] if index else None
    if previous and previous.spec is LABEL_ONLY:
        return False
    offset = statement.address - section.origin
    if offset:
        return offset > len(section.words) or not _may_fall_through(section, offset - 1)
    is_library = INSTRUCTION not in section.kinds or _RET in section.words
    return bool(section.words) and is_library and _HALT not in section.words


def suggest_operandless_mnemonic(key: str, instruction_set: InstructionSet) -> str | None:
    """Return the operandless instruction of which `key` is probably a misspelling."""
    word = key.removesuffix(".END").rstrip(".")
    names = (name for name, spec in instruction_set.specs_by_mnemonic.items() if not spec.operands)
    return next((name for name in names if _is_typo(word, name)), None)


def _is_typo(word: str, name: str) -> bool:
    """Match transposed or doubled letters; for names of 4 or more letters, any single edit."""
    if abs(len(word) - len(name)) > 1 or not word.isalpha() or word in ("GET", "PUT"):
        return False
    if len(word) >= len(name) and set(word) == set(name):
        return True
    prefix_length = 0
    while word[prefix_length : prefix_length + 1] == name[prefix_length : prefix_length + 1] != "":
        prefix_length += 1
    word, rest = word[prefix_length:], name[prefix_length:]
    return len(name) > 3 and (word[1:] in (rest, rest[1:]) or word == rest[1:])


def _check_entry_point(assembly: Assembly) -> None:
    """Warn if the main program begins with data. A block of subroutines or of data may."""
    code_sections = [s for s in assembly.sections if INSTRUCTION in s.kinds]
    main_sections = [s for s in code_sections if s.origin == isa.USER_SPACE]
    if not main_sections and len(code_sections) == 1 and _HALT in code_sections[0].words:
        main_sections = code_sections
    for section in main_sections:
        if section.kinds[0] == INSTRUCTION or section.origin < isa.SYSTEM_SPACE:
            continue
        data = next(statement for statement in section.statements if statement.size)
        # An unlabelled number with an opcode is an instruction that was encoded by hand.
        is_encoded = (
            data.spec is FILL
            and not data.label_count
            and parse_number_with_base(data.get_token(-1))
        )
        if not (is_encoded and isa.OPCODE(section.words[0]) != 0):
            code = next(
                statement for statement in section.statements if statement.spec.is_instruction
            )
            assembly.reporter.report_data_at_entry(data, code)


def _check_block_end(assembly: Assembly, section: Section) -> None:
    """Warn if execution continues at the address after the block, where nothing is loaded."""
    end_address = section.origin + len(section.words)
    if INSTRUCTION not in section.kinds:
        return
    code = _find_branch_to_end(assembly, section)
    if _is_last_word_reached(assembly, section) and _must_fall_through(
        section, len(section.words) - 1
    ):
        code = next(statement for statement in reversed(section.statements) if statement.size)
    if code:
        assembly.reporter.report_missing_halt(code, end_address & isa.WORD)


def _find_branch_to_end(assembly: Assembly, section: Section) -> Statement | None:
    """Return a branch to a label that follows the last word of `section`."""
    trailing = takewhile(lambda statement: not statement.size, reversed(section.statements))
    labels = {label for statement in trailing for label in statement.labels}
    branches = (s for s in section.statements if s.spec.is_branch) if labels else ()
    return next((s for s in branches if assembly.resolve_label(s.get_token(-1)) in labels), None)


def _is_last_word_reached(assembly: Assembly, section: Section) -> bool:
    """Return whether straight-line code leads there from the origin or from a used label."""
    for statement in reversed(section.statements):
        if statement.size and not _may_fall_through(section, statement.address - section.origin):
            return False
        is_target = any(label in assembly.referenced_labels for label in statement.labels)
        if is_target and statement.address < section.origin + len(section.words):
            break
    return True


def _may_fall_through(section: Section, offset: int) -> bool:
    """Return whether the word at `offset` is an instruction that may continue at the next."""
    word = section.words[offset]
    opcode = isa.OPCODE(word)
    is_jump = opcode in (Opcode.JMP, Opcode.RTI) or opcode == Opcode.BR and isa.NZP(word) == 0b111
    if added := section.instruction_set.find_added_spec(word):
        is_jump = not added.falls_through  # an uncertain case gets no warning
    return section.kinds[offset] == INSTRUCTION and not is_jump and word != _HALT


def _check_fallthrough_into_data(assembly: Assembly, section: Section) -> None:
    """Warn of an instruction that is followed by data, and does not jump."""
    if not any(pair in section.kinds for pair in _CODE_THEN_DATA):
        return
    statements = [statement for statement in section.statements if statement.size]
    for code, data in pairwise(statements):
        if code.spec.is_instruction and not data.spec.is_instruction:
            offset = data.address - section.origin
            # One word between instructions may be encoded by hand, or be self-modified code.
            is_single_word = section.kinds[offset + 1 : offset + 2] == bytes([INSTRUCTION])
            may_be_code = is_single_word or data.spec is FILL and not data.label_count
            if not may_be_code and _must_fall_through(section, offset - 1):
                assembly.reporter.report_fallthrough_into_data(code, data)


def _must_fall_through(section: Section, offset: int) -> bool:
    """Return whether the instruction at `offset` is certain to continue at the next word."""
    word = section.words[offset]
    opcode = isa.OPCODE(word)
    if added := section.instruction_set.find_added_spec(word):
        return bool(added.falls_through)
    if opcode == Opcode.TRAP:
        return isa.TRAPS["GETC"] <= isa.TRAPVECT8(word) < isa.TRAPS["HALT"]
    if opcode == Opcode.BR:
        # Only the end of a counted loop: other branches may cover every case that can arise.
        previous_word = section.words[offset - 1] if offset else 0
        is_counted_loop = (
            isa.OPCODE(previous_word) == Opcode.ADD
            and isa.IMMEDIATE(previous_word)
            and isa.IMM5(previous_word)
            and not section.instruction_set.find_added_spec(previous_word)
        )
        return bool(is_counted_loop) and isa.NZP(word) != 0b111 and isa.PCOFFSET9(word) < 0
    # A subroutine need not return, and STI may stop the clock.
    return opcode not in (Opcode.JMP, Opcode.JSR, Opcode.RTI, Opcode.STI)
