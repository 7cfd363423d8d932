"""The system in the compiled netlist simulator, with nothing but its pins driven."""

from array import array
from functools import cache

from amaranth import Cat, Module, Signal
from amaranth.lib.memory import Memory

from lc3hw.hdl import Computer
from lc3hw.hdl.fpga.system import BoardSystem
from lc3hw.hdl.fpga.uart import MIN_DIVISOR
from lc3hw.sim.backends.netlist.simulator import CompiledSimulator
from lc3hw.sim.backends.simulator import Design, Probe
from lc3hw.sim.board import serial_connection, session
from lc3hw.sim.board.encoding import build_boot_rom
from tests.hdl.fpga.simulated_serial_port import SimulatedSerialPort

BAUD = 19_200  #: so a second is only 76,800 cycles
BOOT_SECONDS = 1.0
BACKSTOP_BITS = 16
BATCH_LENGTH = 0x1000
NOISE = array("H", range(1, 0x101)) * 0x100


class PinSimulator:
    """Drives a batch of input levels from a memory, and samples the outputs after each."""

    def __init__(self, edition, boot, extensions):
        m = Module()
        m.submodules.system = system = BoardSystem(
            Computer(edition, extensions=extensions),
            divisor=MIN_DIVISOR,
            backstop_bits=BACKSTOP_BITS,
            boot=boot,
        )
        m.submodules.levels = levels = Memory(shape=2, depth=BATCH_LENGTH, init=[])
        reader = levels.read_port(domain="comb")
        cycle, outputs, last = Signal(range(BATCH_LENGTH * MIN_DIVISOR)), Signal(3), Signal()
        m.d.sync += cycle.eq(cycle + 1)
        m.d.comb += [
            reader.addr.eq(cycle >> 2),
            last.eq(cycle[:2] == MIN_DIVISOR - 1),
            Cat(system.rx, system.button).eq(reader.data),
            outputs.eq(Cat(system.tx, system.keys_lost, system.running)),
        ]
        signals = {"cycle": cycle, "outputs": outputs, "last": last, "low": Signal()}
        memories = {"levels": levels, "ram": system.ram.words}
        self.simulator = CompiledSimulator(
            Design(m, signals, memories, ["low"], stop="low", state="low")
        )
        self.initial_snapshot = self.simulator.save()
        self.ram = self.simulator.get_memory("ram")

    def power_on(self):
        self.simulator.restore(self.initial_snapshot)
        self.ram[:] = NOISE

    def __call__(self, levels):
        for first in range(0, len(levels), BATCH_LENGTH):
            batch = levels[first : first + BATCH_LENGTH]
            self.simulator.get_memory("levels")[: len(batch)] = batch
            self.simulator.set_values({"cycle": 0})
            run = self.simulator.run(len(batch) * MIN_DIVISOR, [Probe(("outputs",), "last")])
            yield from run.samples[0].tolist()


get_cached_pins = cache(PinSimulator)


def create_simulated_port(state=None, edition=3, extensions=()):
    """Return a port to a newly powered board. Ports with equal arguments share a simulator."""
    pins = get_cached_pins(edition, build_boot_rom(state) if state else b"", extensions)
    pins.power_on()
    return SimulatedSerialPort(pins, BAUD, budget=3_000_000)


def attach_connection(monkeypatch, port):
    """Return a connection over `port`, and make the host code use simulated time."""
    for module in (serial_connection, session):
        monkeypatch.setattr(module, "time", port)
    return serial_connection.SerialConnection(port)
