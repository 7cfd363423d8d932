"""The checks of `--strict`: an abstract machine that adds tags to the words of another."""

from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from typing import Any

from lc3hw import isa
from lc3hw.isa import LINK, WORD
from lc3hw.sim.engines.strict import shadow
from lc3hw.sim.engines.strict.shadow import MEMORY_TAGS, REGISTER_TAGS, USES, Violation
from lc3hw.sim.engines.strict.taint import TaggedCodes, TaggedWord, select, tag_word
from lc3hw.sim.model import semantics
from lc3hw.sim.model.abstract_machine import AbstractMachine, ControlTransfer
from lc3hw.sim.model.control_flow import RET
from lc3hw.sim.model.variables import ArraySpec, Variable

#: The bits that each of the book's devices acts on. An extension's device acts on all.
SIGNIFICANT_BITS = {
    **dict.fromkeys((isa.KBDR, isa.DSR), 0),
    isa.DDR: 0xFF,
    isa.KBSR: isa.INTERRUPT_ENABLE.encode(1),
    isa.MCR: isa.CLOCK_ENABLE.encode(1),
    isa.PSR: isa.PSR_USER.encode(-1) | isa.PSR_PRIORITY.encode(-1),
}
TAGGED_VARIABLES = {"saved_usp": shadow.SAVED_USP, "r7_before_trap": shadow.R7_BEFORE_TRAP}
STRING_TRAPS = [isa.OPCODE.encode(isa.Opcode.TRAP) | isa.TRAPS[name] for name in ("PUTS", "PUTSP")]
FIRST_TRAP_VECTOR = min(isa.TRAPS.values())
ANY_CODE = shadow.CODE | shadow.MAYBE_CODE


class StrictAbort(ControlTransfer):
    """Abandons the step that has a violation."""


class TaggedRegisters:
    def __init__(self, machine: StrictMachine) -> None:
        self.machine = machine
        self.assigned: dict[int, TaggedWord] = {}  #: in this step, with what is known of them

    def __getitem__(self, number: Any) -> TaggedWord:
        m, number = self.machine, self.machine.require_initialized(number)
        if isinstance(number, int) and number in self.assigned:
            return self.assigned[number]
        return TaggedWord(m, m.inner.registers[number], *m.load_tag(REGISTER_TAGS, number))

    def __setitem__(self, number: Any, word: Any) -> None:
        m, number = self.machine, self.machine.require_initialized(number)
        word, old_word = tag_word(m, word), self[number]
        m.undo_actions.append(partial(self.assign, number, old_word))
        self.assign(number, word)
        m.update_variable(shadow.LINK_WRITER, (number == LINK) & m.is_user_code, m.address)
        m.update_variable(shadow.LINK_SOURCE, number == LINK, word.source)

    def assign(self, number: Any, word: TaggedWord) -> None:
        self.assigned = self.assigned | {number: word} if isinstance(number, int) else {}
        self.machine.inner.registers[number] = word.value
        self.machine.store_tag(REGISTER_TAGS, number, word.taint, word.origin)


class StrictMachine(AbstractMachine):
    """Lasts for one step. `allowed` names the kinds of finding that are not reported."""

    inner: AbstractMachine
    allowed: Collection[str]
    address: Any  #: of the instruction
    use: Any  #: its entry in USES
    word: Any  #: the instruction, or None until it is fetched
    is_entering_handler: bool
    undo_actions: list[Callable[[], None]]

    def __init__(self, inner: AbstractMachine, allowed: Collection[str], address: Any) -> None:
        vars(self).update(inner=inner, allowed=allowed, address=address, undo_actions=[])
        vars(self).update(architecture=inner.architecture, edition=inner.edition)
        vars(self).update(protect=inner.protect, registers=TaggedRegisters(self))
        vars(self).update(use=inner.load_array(USES, address), word=None, is_entering_handler=False)

    def __getattr__(self, name: str) -> Any:
        return self.get_variable(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):
            vars(self)[name] = value
        else:
            self.set_variable(name, value)

    # Reporting

    def check(self, violation: Violation, condition: Any, *details: Any) -> None:
        """Abandon the step if `condition` is not 0, unless checks are suspended."""
        inner = self.inner
        if isinstance(condition, int) and not condition:
            return
        is_armed = inner.get_variable(f"{shadow.SUSPENSION}.is_expired")
        if inner.is_unlikely((condition != 0) & is_armed):
            inner.set_variable(shadow.VIOLATION, int(violation))
            for name, detail in zip(shadow.DETAILS, details, strict=False):
                inner.set_variable(name, detail)
            inner.end_slice()
            raise StrictAbort

    def require_initialized(self, word: Any, violation: Violation = Violation.INSTRUCTION) -> Any:
        return word.require_initialized(violation) if isinstance(word, TaggedWord) else word

    def run_checked(self, function: Callable[..., Any], *arguments: Any) -> tuple[Any, int]:
        """Return the result of `function`, and 1 if it was abandoned and its effects undone."""
        try:
            return function(self, *arguments), 0
        except StrictAbort:
            for undo in reversed(self.undo_actions):
                undo()
            return 0, 1

    # The shadow state

    @property
    def is_user_code(self) -> Any:
        return (self.use & shadow.SYSTEM) == 0

    def load_tag(self, arrays: tuple[str, str], index: Any) -> list[Any]:
        return [self.inner.load_array(name, index) for name in arrays]

    def store_tag(self, arrays: tuple[str, str], index: Any, *tag: Any) -> None:
        for name, part in zip(arrays, tag, strict=True):
            self.inner.store_array(name, index, part)

    def update_variable(self, name: str, condition: Any, value: Any) -> None:
        if not isinstance(condition, int):
            value = select(condition, value, self.inner.get_variable(name))
        if not isinstance(condition, int) or condition:
            self.inner.set_variable(name, value)

    def is_stored_code(self, address: Any) -> Any:
        """Return 1 if the program has stored an ordinary, initialised word at `address`."""
        return self.inner.load_array(MEMORY_TAGS[1], address) == shadow.STORED

    # Variables

    def get_variable(self, name: str) -> Any:
        value = self.inner.get_variable(name)
        if name in TAGGED_VARIABLES:
            return TaggedWord(self, value, *self.load_tag(REGISTER_TAGS, TAGGED_VARIABLES[name]))
        if name != "cc":
            return value
        codes = TaggedCodes(self, value, *self.load_tag(REGISTER_TAGS, shadow.CC))
        codes.result = self.inner.get_variable(shadow.LAST_RESULT)
        return codes

    def set_variable(self, name: str, value: Any) -> None:
        word = tag_word(self, value)
        if name in TAGGED_VARIABLES:
            self.store_tag(REGISTER_TAGS, TAGGED_VARIABLES[name], word.taint, word.origin)
        elif name == "cc":
            self.store_tag(REGISTER_TAGS, shadow.CC, word.taint, word.origin | shadow.IS_CODES)
        elif "." in name:  # of an extension's device
            word.require_initialized(Violation.DEVICE_SETTING)
        elif name in ("pc", "user", "priority"):
            old_value = self.inner.get_variable(name)
            self.undo_actions.append(partial(self.inner.set_variable, name, old_value))
        self.inner.set_variable(name, word.value)

    def set_cc(self, result: Any) -> None:
        if isinstance(result, TaggedWord):
            self.store_tag(REGISTER_TAGS, shadow.CC, result.taint, result.origin)
            self.inner.set_variable(shadow.LAST_RESULT, result := result.value)
        else:
            self.inner.store_array(REGISTER_TAGS[0], shadow.CC, 0)
        self.inner.set_cc(result)

    # Control flow

    def decode(self, word: Any) -> Any:
        inner, address = self.inner, self.address
        self.word = word = inner.decode(word)
        is_data = (self.use & ANY_CODE) == 0
        if "executed-data" not in self.allowed:
            may_run_stored = (inner.get_variable(shadow.LAST_STEP) & shadow.MAY_RUN_STORED) != 0
            is_runnable = may_run_stored & self.is_stored_code(address)
            self.check(Violation.EXECUTED_DATA, is_data & (is_runnable ^ 1))
        if "null-pointer" not in self.allowed:
            is_string_trap = sum((word & 0xF0FF) == trap for trap in STRING_TRAPS)
            string = self.registers[0]
            is_reserved = (inner.load_array(USES, string.value) & shadow.RESERVED_FOR_SYSTEM) != 0
            is_null = is_string_trap & self.is_user_code & is_reserved & (string.bits == 0)
            self.check(Violation.SYSTEM_STRING, is_null, string.value)
        promoted_use = self.use | (self.use & shadow.MAYBE_CODE) >> 1
        if not isinstance(promoted_use, int) or promoted_use != self.use:
            inner.store_array(USES, address, promoted_use)
        last_step = inner.get_variable(shadow.LAST_STEP)
        self.undo_actions.append(partial(inner.set_variable, shadow.LAST_STEP, last_step))
        inner.set_variable(shadow.LAST_STEP, address | is_data * shadow.MAY_RUN_STORED)
        return word

    def jump(self, target: Any) -> None:
        inner, word = self.inner, 0 if self.word is None else self.word
        value, opcode = self.require_initialized(target, Violation.JUMP), isa.OPCODE(word)
        is_linking_trap = (opcode == isa.Opcode.TRAP) & (self.edition == 2)
        if (opcode == isa.Opcode.JSR) | is_linking_trap:
            self.store_tag(REGISTER_TAGS, LINK, 0, shadow.RETURN_ADDRESS)
        elif "clobbered-link" not in self.allowed and (word & 0xF1C0) == RET:
            self.consume_return_address(tag_word(self, target))
        self.update_variable(shadow.CALLER, self.is_user_code, self.address)
        inner.set_variable(shadow.LAST_STEP, self.address | shadow.MAY_RUN_STORED)
        inner.jump(value)

    def consume_return_address(self, target: TaggedWord) -> None:
        """Each return address is good for one RET. Any other word must lead to code."""
        inner, origins = self.inner, MEMORY_TAGS[1]
        is_link = (target.origin & shadow.RETURN_ADDRESS) != 0
        self.check(Violation.STALE_RETURN, target.origin & shadow.HAS_RETURNED, target.value)
        is_code = (inner.load_array(USES, target.value) & ANY_CODE) != 0
        is_valid = is_link | is_code | self.is_stored_code(target.value)
        self.check(Violation.RETURN_TO_DATA, is_valid ^ 1, target.value)
        # The saved copy is used up too, so that a recursive routine cannot restore it twice.
        source = inner.get_variable(shadow.LINK_SOURCE) & WORD
        saved_origin = inner.load_array(origins, source)
        is_copy = ((saved_origin & shadow.RETURN_ADDRESS) != 0) & (
            inner.read_ram(source) == target.value
        )
        inner.store_array(origins, source, saved_origin | (is_link & is_copy) * shadow.HAS_RETURNED)
        inner.store_array(REGISTER_TAGS[1], LINK, target.origin | is_link * shadow.HAS_RETURNED)

    def call(self, function: Callable[..., Any], *arguments: Any) -> None:
        values = [tag_word(self, argument).value for argument in arguments]
        checked_function = _create_checked_function(function, frozenset(self.allowed))
        if self.inner.is_unlikely(self.inner.call(checked_function, self.address, *values)):
            raise StrictAbort

    def is_unlikely(self, condition: Any) -> bool:
        return self.inner.is_unlikely(self.require_initialized(condition))

    # Memory

    def get_reserved_flag(self) -> Any:
        """Return RESERVED_FOR_SYSTEM if this instruction may not access such an address, or 0."""
        if "null-pointer" in self.allowed:
            return 0
        return (self.is_user_code & self.inner.user) * shadow.RESERVED_FOR_SYSTEM

    def read(self, address: Any) -> Any:
        inner = self.inner
        if self.word is None or self.is_entering_handler:  # a fetch, or a vector
            return inner.read(address)
        address = self.require_initialized(address, Violation.LOAD_ADDRESS)
        if not (isinstance(address, int) and address >= isa.USER_SPACE):
            # A program may read an interrupt vector, to restore it later.
            is_vector = (address >> 8) == isa.INTERRUPT_TABLE >> 8
            is_vector |= isa.OPCODE(self.word) == isa.Opcode.TRAP
            is_reserved = inner.load_array(USES, address) & self.get_reserved_flag()
            self.check(Violation.SYSTEM_LOAD, is_reserved * (is_vector ^ 1), address)
        if isinstance(address, int) and address in self.architecture.device_addresses:
            return inner.read(address)
        taint, origin = self.load_tag(MEMORY_TAGS, address)
        taint |= ((origin & shadow.NOT_LOADED) != 0) * (self.address << 16)
        origin &= ~(shadow.NOT_LOADED | shadow.STORED)
        word = TaggedWord(self, inner.read(address), taint, origin)
        word.source = address
        return word

    def write(self, address: Any, word: Any) -> None:
        inner, word = self.inner, tag_word(self, word)
        address = self.require_initialized(address, Violation.STORE_ADDRESS)
        if isinstance(address, int) and address in self.architecture.device_addresses:
            self.check_device_store(address, word, 1)
            inner.write(address, word.value)
            return
        use, reserved_flag = inner.load_array(USES, address), self.get_reserved_flag()
        code_flag = 0 if "overwritten-code" in self.allowed else shadow.CODE
        is_ram = 1  # a device has no tag
        if inner.may_hold(use & (shadow.DEVICE | code_flag | reserved_flag)):
            self.check_device_store(address, word, (use & shadow.DEVICE) != 0)
            self.check(Violation.OVERWRITTEN_CODE, use & code_flag, address)
            # A program may install a trap routine or an interrupt handler.
            is_vector = (address >= FIRST_TRAP_VECTOR) & (address < isa.SYSTEM_SPACE)
            is_handler = is_vector & (word.value >= isa.SYSTEM_SPACE)
            self.check(Violation.SYSTEM_STORE, (use & reserved_flag) * (is_handler ^ 1), address)
            is_ram = use < shadow.DEVICE
        tag = word.taint * is_ram, (word.origin | shadow.STORED) * is_ram
        self.store_tag(MEMORY_TAGS, address, *tag)
        inner.write(address, word.value)

    def check_device_store(self, address: Any, word: TaggedWord, is_device: Any) -> None:
        ignored_bits = sum((address == a) * (bits ^ WORD) for a, bits in SIGNIFICANT_BITS.items())
        word.require_initialized(Violation.OUTPUT, (address == isa.DDR) * 0xFF)
        word.require_initialized(Violation.DEVICE_SETTING, is_device * (ignored_bits ^ WORD))
        is_psr = (address == isa.PSR) & (self.edition == 3)
        if not isinstance(is_psr, int) or is_psr:
            taint = self.inner.load_array(REGISTER_TAGS[0], shadow.CC)
            self.inner.store_array(REGISTER_TAGS[0], shadow.CC, taint * (is_psr ^ 1))

    # Only devices use these, and they get the inner machine or initialised words.

    def read_ram(self, address: Any) -> Any:
        return self.inner.read_ram(address)

    def write_ram(self, address: Any, word: Any) -> None:
        self.inner.write_ram(address, word)

    def get_next_key(self) -> Any:
        return self.inner.get_next_key()

    def write_output(self, byte: Any) -> None:
        self.inner.write_output(byte)

    def request_device_poll(self) -> None:
        self.inner.request_device_poll()


@cache
def _create_checked_function(
    function: Callable[..., Any], allowed: frozenset[str]
) -> Callable[..., int]:
    def run_function(m: AbstractMachine, address: Any, *arguments: Any) -> int:
        machine = StrictMachine(m, allowed, address)
        machine.is_entering_handler = True
        return machine.run_checked(function, *arguments)[1]

    run_function.__name__ = f"checked_{function.__name__}"
    return run_function


class StrictMonitor:
    """The `Monitor` of a strict machine."""

    variables: Sequence[Variable] = shadow.VARIABLES
    arrays: Sequence[ArraySpec] = shadow.ARRAYS

    def __init__(self, allowed: frozenset[str]) -> None:
        self.allowed = allowed

    def execute(self, m: AbstractMachine) -> None:
        if StrictMachine(m, self.allowed, m.pc).run_checked(semantics.execute)[1]:
            m.instructions -= 1  # the engine is about to count it

    def take_interrupt(self, m: AbstractMachine) -> Any:
        machine = StrictMachine(m, self.allowed, m.pc)
        is_taken, was_abandoned = machine.run_checked(semantics.take_interrupt)
        return is_taken | was_abandoned


get_strict_monitor = cache(StrictMonitor)
