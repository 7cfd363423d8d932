"""The test bench, written in Amaranth so that both simulators run it.

Its logic uses only the ports of the `Computer`.
"""

from amaranth import Elaboratable, Module, Signal
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import connect

from lc3hw import isa
from lc3hw.hdl import Computer, Register
from lc3hw.hdl.control.word import Microcode
from lc3hw.hdl.extension import Extensions
from lc3hw.hdl.ports import WRITE_FIELDS
from lc3hw.hdl.ram import RAM
from lc3hw.sim.backends.simulator import Design
from lc3hw.sim.engines.rtl.signals import get_observable_signals, get_variable_registers
from lc3hw.sim.model.engine import BREAK, WATCH

KEY_QUEUE_DEPTH = 4096
OUTPUT_QUEUE_DEPTH = 0x10000  #: a slice ends when it is half full, and no step can fill the rest
COUNT_BITS = 31

INPUTS = {"limit": COUNT_BITS, "protect": 1, "key_delay": COUNT_BITS, "key_count": 16}
REGISTERS = {
    "instructions": COUNT_BITS,
    "retired": 1,  # a step ended in the previous cycle
    "step_cycles": 16,
    "is_last_step": 1,  # the slice ends after this step
    "keys_read": 16,
    "key_due": 32,
    "empty_polls": 32,
    "output_count": 16,
    "watch_hit": 1,
    "watch_address": 16,
}
TRAP_REGISTERS = {"r7_before_trap": 16, "cc_before_trap": 3}  #: undriven in the 3rd edition
#: The step that the current cycle belongs to. The retire port is a cycle late in showing a new one.
CURRENT_STEP = {
    "current.address": 16,
    "current.word": 16,
    "current.fetched": 1,
    "current.interrupt": 1,
}


def get_step_cycle_limit(latency: int) -> int:
    """Return the timeout of one step. The book's longest takes 15 cycles and 5 accesses."""
    return 10_000 + 16 * latency


class Testbench(Elaboratable):
    """RAM, console queues, and the logic that ends a slice. Counters start at 0 in each slice."""

    def __init__(
        self, edition: int, latency: int, microcode: Microcode | None, extensions: Extensions = ()
    ) -> None:
        self.edition = edition
        self.computer = Computer(edition, microcode, extensions)
        self.ram = RAM(latency)
        self.keys = Memory(shape=8, depth=KEY_QUEUE_DEPTH, init=[])
        self.output = Memory(shape=8, depth=OUTPUT_QUEUE_DEPTH, init=[])
        self.marks = Memory(shape=8, depth=isa.MEMORY_WORDS, init=[])
        widths = (
            INPUTS | REGISTERS | TRAP_REGISTERS | CURRENT_STEP | {"between_steps": 1, "stop": 1}
        )
        self.signals = {name: Signal(width, name=name) for name, width in widths.items()}
        #: Includes a register for each of `state.VARIABLES`, under the variable's name.
        self.registers = self.signals | get_variable_registers(self.computer)

    def create_design(self) -> Design:
        computer = self.computer
        writes = {name: getattr(computer.retire, name) for name in WRITE_FIELDS}
        conditions = {"paused": computer.paused, "device_space": computer.device_space}
        return Design(
            top=self,
            signals=get_observable_signals(computer) | self.registers | writes | conditions,
            memories={
                "ram": self.ram.words,
                "keys": self.keys,
                "output": self.output,
                "marks": self.marks,
            },
            inputs=[*INPUTS, *(TRAP_REGISTERS if self.edition == 3 else ())],
            stop="stop",
            state="state",
            settings=["protect"],
            unlikely_conditions=list(conditions),
            optional_registers=list(computer.cpu.retirement.writes.values()),
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.computer = computer = self.computer
        m.submodules.ram = self.ram
        connect(m, computer.ram, self.ram.port)
        m.d.comb += computer.protect.eq(self.signals["protect"])
        self._add_key_queue(m)
        self._add_output_queue(m)
        if self.edition == 2:
            self._add_trap_registers(m)
        self._add_current_step(m)
        self._add_stop_logic(m)
        return m

    def _add_key_queue(self, m: Module) -> None:
        signals, keys, access = self.signals, self.computer.keys, self.computer.access
        keys_read, empty_polls = signals["keys_read"], signals["empty_polls"]
        m.submodules.keys = self.keys
        queue = self.keys.read_port(domain="comb")
        is_due = signals["instructions"] >= signals["key_due"]
        m.d.comb += [
            queue.addr.eq(keys_read),
            keys.payload.eq(queue.data),
            keys.valid.eq((keys_read != signals["key_count"]) & is_due),
        ]
        with m.If(keys.valid & keys.ready):
            m.d.sync += [keys_read.eq(keys_read + 1), empty_polls.eq(0)]
            m.d.sync += signals["key_due"].eq(signals["instructions"] + 1 + signals["key_delay"])
            with m.If(keys_read == KEY_QUEUE_DEPTH - 1):
                m.d.sync += signals["is_last_step"].eq(1)

        # `device_space` is redundant, but lets the compiled simulator skip this for RAM accesses.
        with m.If(self.computer.device_space & access.valid & ~access.write):
            with m.If(access.address.matches(isa.KBSR, isa.KBDR) & ~keys.valid):
                m.d.sync += empty_polls.eq(empty_polls + ~empty_polls.all())

    def _add_output_queue(self, m: Module) -> None:
        characters, count = self.computer.characters, self.signals["output_count"]
        m.submodules.output = self.output
        queue = self.output.write_port()
        m.d.comb += [
            characters.ready.eq(1),
            queue.addr.eq(count),
            queue.data.eq(characters.payload),
            queue.en.eq(characters.valid),
        ]
        with m.If(characters.valid):
            m.d.sync += [count.eq(count + 1), self.signals["empty_polls"].eq(0)]
            with m.If(count == OUTPUT_QUEUE_DEPTH // 2):
                m.d.sync += self.signals["is_last_step"].eq(1)

    def _add_trap_registers(self, m: Module) -> None:
        computer, retire = self.computer, self.computer.retire
        m.d.comb += computer.panel.select.eq(Register.R7)
        with m.If(retire.decoding & (retire.word[isa.OPCODE.bits] == isa.Opcode.TRAP)):
            m.d.sync += self.signals["r7_before_trap"].eq(computer.panel.read_data)
            m.d.sync += self.signals["cc_before_trap"].eq(computer.psr[isa.PSR_CC.bits])

    def _add_current_step(self, m: Module) -> None:
        retire = self.computer.retire
        with m.If(retire.boundary):
            m.d.comb += self.signals["current.address"].eq(retire.next_address)
        with m.Else():
            for name in CURRENT_STEP:
                m.d.comb += self.signals[name].eq(getattr(retire, name.removeprefix("current.")))

    def _add_stop_logic(self, m: Module) -> None:
        signals, retire, access = self.signals, self.computer.retire, self.computer.access
        retired, step_cycles = signals["retired"], signals["step_cycles"]
        m.submodules.marks = self.marks
        pc_mark, access_mark = (self.marks.read_port(domain="comb") for _ in range(2))
        m.d.comb += [pc_mark.addr.eq(retire.next_address), access_mark.addr.eq(access.address)]

        with m.If(access.valid & access.write & (access_mark.data & WATCH).any()):
            m.d.sync += [signals["watch_hit"].eq(1), signals["is_last_step"].eq(1)]
            m.d.sync += signals["watch_address"].eq(access.address)
        with m.If(retire.valid):
            m.d.sync += retired.eq(1)
            m.d.sync += signals["instructions"].eq(signals["instructions"] + ~retire.interrupt)
        with m.Elif(retire.boundary):
            m.d.sync += retired.eq(0)

        m.d.comb += signals["between_steps"].eq(retire.boundary & retired)
        with m.If(retire.boundary):
            is_at_limit = signals["instructions"] >= signals["limit"]
            is_finished = is_at_limit | signals["is_last_step"] | ~self.computer.running
            m.d.comb += signals["stop"].eq(retired & (is_finished | (pc_mark.data & BREAK).any()))
            m.d.sync += step_cycles.eq(1)
        with m.Else():
            m.d.comb += signals["stop"].eq(step_cycles == get_step_cycle_limit(self.ram.latency))
            m.d.sync += step_cycles.eq(step_cycles + 1)
