"""A fake pyserial port, connected to the pins of a simulated board."""

from collections import deque

from lc3hw.sim.board.serial_connection import READ_TIMEOUT

RX, BUTTON = 1, 2
TX, KEYS_LOST, RUNNING = 1, 2, 4
POLL_BITS = 100  #: bit times between two checks for a reply


class SimulatedSerialPort:
    """`pins` takes the input levels for each bit time, and gives the output levels after each.

    Time passes only in the simulation, so a port also replaces the `time` module. The board
    may run for `budget` bit times. `corrupt` is applied to the data of each write.
    """

    name = "SIM0"

    def __init__(self, pins, baudrate, budget=1_000_000):
        self.pins = pins
        self.baudrate = baudrate
        self.budget = budget
        self.corrupt = lambda data: data
        self.bits = 0
        self.levels = TX
        self.frame = []
        self.received = deque()

    def drive_levels(self, levels):
        self.bits += len(levels)
        assert self.bits <= self.budget, "the simulation exceeded its budget"
        for outputs in self.pins(bytes(levels)):
            self.levels = outputs
            if self.frame or not outputs & TX:
                self.frame.append(outputs & TX)
            if len(self.frame) == 10:
                assert self.frame[9], "no stop bit"
                self.received.append(sum(bit << n for n, bit in enumerate(self.frame[1:9])))
                self.frame = []

    def press_button(self):
        self.drive_levels([RX | BUTTON] * 3)

    def write(self, data):
        frames = ((0, *(byte >> n & 1 for n in range(8)), 1) for byte in self.corrupt(data))
        self.drive_levels([bit for frame in frames for bit in frame])

    @property
    def in_waiting(self):
        return len(self.received)

    def read(self, size):
        deadline = self.monotonic() + READ_TIMEOUT
        while len(self.received) < size and self.monotonic() < deadline:
            self.drive_levels([RX] * POLL_BITS)
        return bytes(self.received.popleft() for _ in range(min(size, len(self.received))))

    def read_after(self, seconds):
        """Wait for `seconds`, and return all received bytes."""
        self.sleep(seconds)
        return self.read(self.in_waiting)

    def monotonic(self):
        return self.bits / self.baudrate

    def sleep(self, seconds):
        self.drive_levels([RX] * round(seconds * self.baudrate))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass
