"""The CPU and the computer at their ports, with random RAM and device timing."""

from random import Random

import pytest

from lc3hw import Machine, isa
from lc3hw.hdl import CPU, Computer, Register
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.word import Cond, Micro
from lc3hw.hdl.export import StandaloneSystem
from lc3hw.hdl.ports import WRITE_FIELDS
from tests.hdl.component_testbench import simulate
from tests.sim.suite import assemble_program


async def drive_ram_cycle(ctx, port, memory, random):
    """Model the RAM for one cycle: ready at random, with random read data until then."""
    ready = ctx.get(port.enable) and random.random() < 0.5
    address = ctx.get(port.address)
    ctx.set(port.ready, ready)
    ctx.set(port.read_data, memory[address] if ready else random.getrandbits(16))
    if ready and ctx.get(port.write):
        memory[address] = ctx.get(port.write_data)


def read_register(ctx, design, register):
    ctx.set(design.panel.select, register)
    return ctx.get(design.panel.read_data)


def test_the_panel_writes_and_reads_every_register_of_a_paused_cpu():
    cpu = CPU()
    values = {item: 0x8101 + 0x100 * (item % 4) + item // 4 for item in Register}

    async def testbench(ctx):
        ctx.set(cpu.pause, 1)
        at_reset = [read_register(ctx, cpu, item) for item in Register]
        assert at_reset == [0] * 8 + [0x3000, 0x8002, 0x3000, 0]
        for item, value in values.items():
            ctx.set(cpu.panel.select, item)
            ctx.set(cpu.panel.write_data, value)
            ctx.set(cpu.panel.write, 1)
            await ctx.tick()
        ctx.set(cpu.panel.write, 0)
        await ctx.tick().repeat(3)
        assert {item: read_register(ctx, cpu, item) for item in Register} == values
        assert (ctx.get(cpu.paused), ctx.get(cpu.retire.valid)) == (1, 0)

    simulate(cpu, testbench)


@pytest.mark.parametrize("priority, is_taken", [(0, False), (1, True), (7, True)])
def test_an_interrupt_is_taken_only_above_the_cpu_priority(priority, is_taken):
    cpu, memory, random = CPU(), [0x1021] * 0x10000, Random(priority)
    memory[0x0193] = 0x4000

    async def testbench(ctx):
        ctx.set(cpu.interrupt.request, 1)
        ctx.set(cpu.interrupt.priority, priority)
        ctx.set(cpu.interrupt.vector, 0x93)
        for _ in range(100):
            await drive_ram_cycle(ctx, cpu.memory, memory, random)
            await ctx.tick()
            ctx.set(cpu.pause, 1)  # takes effect once this step is over
        retire = [ctx.get(item) for item in (cpu.retire.address, cpu.retire.word)]
        actual = [read_register(ctx, cpu, item) for item in (Register.PC, Register.PSR)]
        assert ctx.get(cpu.retire.interrupt) == is_taken
        if is_taken:
            assert (retire, actual) == ([0x3000, 0], [0x4000, priority << 8 | 2])
            assert memory[0x2FFE:0x3000] == [0x3000, 0x8002]
        else:
            assert (retire, actual) == ([0x3000, 0x1021], [0x3001, 0x8001])

    simulate(cpu, testbench)


ECHO_TWICE = """
    ADD R2, R2, #6
L   GETC
    OUT
    STI R0, DDR     ; without asking DSR
    ADD R2, R2, #-1
    BRp L
    HALT
DDR .FILL xFE06
"""


@pytest.mark.parametrize("edition", [2, 3])
def test_no_byte_is_lost_or_duplicated_with_slow_ram_and_devices(edition):
    computer, random = Computer(edition), Random(edition)
    memory = Machine(assemble_program(ECHO_TWICE), edition=edition).state.memory
    keys, output = bytearray(b"serial"), bytearray()

    async def testbench(ctx):
        for _ in range(10_000):
            if keys and random.random() < 0.02:
                ctx.set(computer.keys.valid, 1)
                ctx.set(computer.keys.payload, keys[0])
            ctx.set(computer.characters.ready, random.random() < 0.3)
            await drive_ram_cycle(ctx, computer.ram, memory, random)
            is_taken = ctx.get(computer.keys.valid & computer.keys.ready)
            if ctx.get(computer.characters.valid & computer.characters.ready):
                output.append(ctx.get(computer.characters.payload))
            await ctx.tick()
            if is_taken:
                del keys[0]
                ctx.set(computer.keys.valid, 0)
            if ctx.get(computer.paused):
                break
        assert not ctx.get(computer.running)

    simulate(computer, testbench)
    assert output == b"sseerriiaall"
    assert not any(memory[0xFE00:])


@pytest.mark.parametrize("is_ready, expected", [(0, 0x0000), (1, 0x8000)])
def test_dsr_reads_the_display_ready_signal(is_ready, expected):
    computer, memory, random = Computer(), [0x1234] * isa.MEMORY_WORDS, Random(0)
    memory[0x3000:0x3002] = 0xA000, isa.DSR  # LDI R0, #0

    async def testbench(ctx):
        ctx.set(computer.characters.ready, is_ready)
        accesses = []
        for _ in range(50):
            await drive_ram_cycle(ctx, computer.ram, memory, random)
            if ctx.get(computer.access.valid):
                accesses.append((ctx.get(computer.access.address), ctx.get(computer.access.write)))
            await ctx.tick()
            ctx.set(computer.pause, 1)
        assert accesses == [(0x3000, 0), (0x3001, 0), (isa.DSR, 0)]
        assert read_register(ctx, computer, Register.R0) == expected

    simulate(computer, testbench)


def read_write_report(ctx, port):
    return tuple(ctx.get(getattr(port, name)) for name in WRITE_FIELDS)


def check_write_reports(cpu, program, expected_reports):
    """Assert each step's WRITE_FIELDS in its last cycle and in the next."""
    memory, random = [0] * isa.MEMORY_WORDS, Random(0)
    memory[0x3000 : 0x3000 + len(program)] = program

    async def testbench(ctx):
        reports = []
        for _ in range(40 * len(expected_reports)):
            await drive_ram_cycle(ctx, cpu.memory, memory, random)
            is_valid, report = ctx.get(cpu.retire.valid), read_write_report(ctx, cpu.retire)
            await ctx.tick()
            assert ctx.get(cpu.retire.boundary) == is_valid
            if is_valid:
                assert read_write_report(ctx, cpu.retire) == report
                assert ctx.get(cpu.retire.next_address) == read_register(ctx, cpu, Register.PC)
                reports.append(report)
        assert reports[: len(expected_reports)] == expected_reports

    simulate(cpu, testbench)


def test_the_retire_port_reports_register_and_memory_writes():
    steps = {
        0x1265: (1, 1, 5, 0, 0, 0, 0, 0),  # ADD R1, R1, #5
        0x320E: (0, 0, 0, 1, 0x3010, 5, 0, 0),  # ST R1, x3010
        0x0000: (0, 0, 0, 0, 0, 0, 0, 0),  # no operation
        0x260C: (1, 3, 5, 0, 0, 0, 0, 0),  # LD R3, x3010
        0x4800: (1, 7, 0x3005, 0, 0, 0, 0, 0),  # JSR #0
        0xF025: (1, 6, 0x2FFE, 2, 0x2FFF, 0x8001, 0x2FFE, 0x3006),  # TRAP x25
    }
    check_write_reports(CPU(), list(steps), list(steps.values()))


def test_the_reported_store_count_saturates():
    def create_store_state(state):
        return Micro(mio_en=1, r_w=1, cond=Cond.READY, j=state)

    # Opcode 1101 stores MDR to MAR four times. Each store state exits to its number + 2.
    rows = {state: create_store_state(state) for state in (48, 56, 60, 16)}
    rows |= {13: Micro(j=48), 50: Micro(j=56), 58: Micro(j=60), 62: Micro(j=16)}
    expected = (0, 0, 0, 3, 0x3000, 0xD000, 0x3000, 0xD000)
    check_write_reports(CPU(3, MICROCODE[3] | rows), [0xD000], [expected])


@pytest.mark.parametrize("protect", [False, True])
def test_a_standalone_system_presets_its_registers_after_reset(protect):
    computer, values = Computer(), {register: 0x8101 + register % 7 for register in Register}
    system = StandaloneSystem(computer, "unused.memh", values, protect=protect)

    async def testbench(ctx):
        await ctx.tick().repeat(len(values))
        assert (ctx.get(system.paused), ctx.get(computer.protect)) == (0, protect)
        registers = computer.cpu.register_file.registers.data
        assert [ctx.get(word) for word in registers] == list(values.values())[:8]
        assert ctx.get(system.retire.next_address) == values[Register.PC]
        assert ctx.get(computer.psr) == values[Register.PSR]

    simulate(system, testbench)
