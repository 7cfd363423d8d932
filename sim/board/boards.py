"""The boards that a bitstream can be built for."""

from typing import NamedTuple

BAUD = 115_200


class Board(NamedTuple):
    platform: str  #: in amaranth-boards; it needs a `uart`, a `button` and two `led`s
    suffix: str  #: of a bitstream
    boot_bytes: int  #: the block RAM available for the boot ROM
    logic_cell: str  #: as nextpnr calls it
    flash: str  #: the command that programs the board
    synthesis: str = ""  #: options for Yosys
    held_high: tuple[tuple[str, str], ...] = ()  #: pins, by resource and subsignal


BOARDS = {
    "icebreaker": Board(
        platform="amaranth_boards.icebreaker:ICEBreakerPlatform",
        suffix=".bin",
        boot_bytes=28 * 512,
        logic_cell="ICESTORM_LC",
        flash="iceprog",
        synthesis="-spram",
    ),
    "ulx3s": Board(
        platform="amaranth_boards.ulx3s:ULX3S_85F_Platform",
        suffix=".bit",
        boot_bytes=68 * 2048,
        logic_cell="TRELLIS_COMB",
        flash="openFPGALoader -b ulx3s -f",
        held_high=(("esp32", "gpio0"),),  # or the board's ESP32 may reload the FPGA
    ),
}
