import zlib

import pytest

from lc3hw import Machine
from lc3hw.errors import UsageError
from lc3hw.sim.board.encoding import encode_upload
from lc3hw.sim.model.state import State
from tests.hdl.fpga.programs import HELLO


def test_an_upload_byte_by_byte():
    state = State(protect=True)
    state.registers[1] = 0x12C1
    for address, word in {0x3000: 1, 0x3003: 2, 0x3007: 3, 0xFFFF: 0xC1C1}.items():
        state.memory[address] = word
    body = bytes.fromhex(
        "0000 12C180 0000 0000 0000 0000 0000 0000 3000 8002 3000 0000"
        "C183 3000 0001 0000 0000 0002  C183 3007 0003  C183 FFFF C180C180  C184 C185"
    )
    assert encode_upload(state) == b"\xc1\x82" + body + zlib.crc32(body).to_bytes(4, "little")


def test_no_checksum_holds_the_escape_byte():
    state, padded_count = State(), 0
    for state.pc in range(0x3000, 0x3040):
        sent = encode_upload(state)
        padded_count += sent[-5] == 0
        assert 0xC1 not in sent[-4:]
        assert zlib.crc32(sent[2:-4]) == int.from_bytes(sent[-4:], "little")
    assert padded_count


@pytest.mark.parametrize(("device", "word"), [(0xFE00, 0x4000), (0xFE06, 0x41), (0xFFFE, 0)])
def test_a_preset_device_is_refused(device, word):
    machine = Machine(HELLO)
    machine[device] = word
    with pytest.raises(UsageError, match="cannot preset a board's KBSR, DDR or MCR"):
        encode_upload(machine.state)
