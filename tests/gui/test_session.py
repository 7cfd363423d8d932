"""A tab's machine and analysis, without a browser."""

from functools import partial
from queue import Queue

import pytest

from lc3hw.errors import Error
from lc3hw.gui.analysis import AnalysisCommands
from lc3hw.gui.breakpoints import map_line
from lc3hw.gui.console import MAX_LIVE_UPDATE_SIZE, BrowserConsole
from lc3hw.gui.machine_commands import REQUEST_KINDS, MachineCommands
from lc3hw.gui.session import Session
from lc3hw.gui.workspace import Workspace
from lc3hw.sim.runtime.run_config import RunConfig

ECHO = """.ORIG x3000
LOOP GETC
OUT
ST R0, LAST
BR LOOP
LAST .FILL 0
.END"""
SETTINGS = {"edition": 3, "protect": False, "strict": False, "randomize": None}


class Client:
    def __init__(self):
        self.session = Session(Workspace(), RunConfig())
        self.commands, self.frames = MachineCommands(self.session), Queue()
        self.analysis = AnalysisCommands(self.session.sources, self.session)
        self.session.send_event = self.receive_event

    def receive_event(self, name, data):
        if name == "frame":
            self.frames.put(data)
            self.session.is_frame_drawn = True

    def start_request(self, method, *arguments):
        function = partial(getattr(self.commands, method), *arguments)
        return self.session.worker.submit_request(REQUEST_KINDS[method], function)

    def request(self, method, *arguments):
        return self.start_request(method, *arguments).result(20)

    def load_texts(self, **texts):
        for name, text in texts.items():
            self.request("update_source", f"{name}.asm", text)
        self.request("load_program", [f"{name}.asm" for name in texts])

    def wait_for_frame(self, predicate):
        while not predicate(frame := self.frames.get(timeout=20)):
            pass
        return frame

    @property
    def machine(self):
        return self.session.debugger.machine


@pytest.fixture
def client(directory, caplog):
    yield (client := Client())
    client.session.worker.close()
    assert caplog.get_records("call") == []


@pytest.mark.parametrize(
    ("notation", "text", "expected"),
    [
        ("hex", "1234", [0x1234]),
        ("hex", "#-1", [0xFFFF]),
        ("hex", "LAST+1", [0x3005]),
        ("decimal", "1234, -2", [1234, 0xFFFE]),
        ("character", " ", [0x20]),
        ("character", "\\n", [10]),
        ("character", "Hi", [72, 105, 0]),
        ("instruction", "add r1, r2, #-1", [0x12BF]),
        ("instruction", "LD R1, last", [0x2202]),
        ("instruction", "BRz x3000", [0x05FE]),
    ],
)
def test_a_cell_takes_its_notation(client, notation, text, expected):
    client.load_texts(a=ECHO)
    client.request("assign_value", 0x3001, text, notation)
    assert client.machine.read(0x3001, len(expected)) == expected


@pytest.mark.parametrize(
    ("notation", "text", "expected_message"),
    [("hex", "", "type a value"), ("decimal", "70000", "70000"), ("instruction", "NOT R9", "NOT")],
)
def test_an_invalid_cell_changes_nothing(client, notation, text, expected_message):
    client.load_texts(a=ECHO)
    with pytest.raises(Error, match=expected_message):
        client.request("assign_value", 0x3001, text, notation)
    assert client.machine[0x3001] == 0xF021


def test_a_run_continues_after_a_change_and_output_is_rewound(client):
    client.load_texts(a=ECHO)
    client.start_request("run", "a.asm")
    frame = client.wait_for_frame(lambda frame: frame["activity"] == "waiting")
    assert frame["position"] == ("a.asm", 2)
    client.request("add_breakpoint", ("a.asm", 5), "R0 == 'c'")
    client.request("type_keys", "a\rc")
    client.wait_for_frame(lambda frame: frame.get("stop", {}).get("kind") == "breakpoint")
    assert client.session.console.get_recent_output() == b"a\nc"
    answer = client.request("find_last_write", 0x3004)
    assert answer["message"].startswith("x3004 LAST was set from x000A to x0063 by ST R0, LAST")
    client.request("step_back")
    client.request("step_back")
    assert client.wait_for_frame(lambda frame: frame["address"] == 0x3001)["output"] == {
        "isReset": True,
        "text": "a\n",
    }


def test_run_starts_the_edited_program_while_the_old_one_waits(client):
    client.load_texts(a=ECHO)
    client.start_request("run", "a.asm")
    assert client.wait_for_frame(lambda frame: frame["activity"] == "waiting")["isInProgress"]
    client.request("update_source", "a.asm", ECHO.replace("GETC", "HALT"))
    client.request("run", "a.asm")
    assert client.session.debugger.last_stop.kind == "halt"


def test_a_breakpoint_follows_its_line_into_the_next_run(client):
    client.load_texts(a=ECHO)
    client.request("add_breakpoint", "LOOP+2")
    client.request("type_keys", "k")
    client.request("step", "into", "a.asm")
    client.request("update_source", "a.asm", ECHO.replace("OUT", "OUT\nOUT"))
    client.wait_for_frame(lambda frame: frame.get("isStale") and frame["position"] is None)
    client.start_request("run", "a.asm")
    client.request("type_keys", "x")
    frame = client.wait_for_frame(lambda frame: frame.get("stop", {}).get("kind") == "breakpoint")
    assert (frame["address"], frame["position"]) == (0x3003, ("a.asm", 5))


@pytest.mark.parametrize(
    ("new_lines", "expected"),
    [("xabc", 2), ("abcx", 1), ("bc", 0), ("ac", 1), ("xxbyy", 2), ("z", 0)],
)
def test_map_line(new_lines, expected):
    assert map_line(1, list("abc"), list(new_lines)) == expected


def test_a_tab_cannot_load_an_extension_file(client, directory):
    (directory / "evil.py").write_text("open('ran', 'w')")
    with pytest.raises(Error, match="not a built-in extension"):
        client.request("change_settings", SETTINGS, ["evil.py"])
    assert not (directory / "ran").exists()


def test_files_are_analysed_as_they_are_linked(client):
    client.load_texts(main=".ORIG x3000\nJSR F\nHALT", part="F RET\n.END")
    result = client.analysis.analyze_file("part.asm", 1, 1)
    assert (result["diagnostics"], result["lines"][0]["address"]) == ([], 0x3002)
    assert client.request("follow_pointer", 0x3000) == 0x3002


def test_columns_count_utf16_units(client):
    client.request("update_source", "a.asm", '.ORIG x3000\nS .STRINGZ "😀" ; c\nLEA R0, S\n.END')
    tokens = client.analysis.analyze_file("a.asm", 2, 2)["lines"][0]["tokens"]
    assert tokens == [
        (0, 1, "label"),
        (2, 10, "directive"),
        (11, 15, "string"),
        (16, 19, "comment"),
    ]


def test_machine_code_in_text_has_hints_and_diagnostics(client):
    client.request("update_source", "a.bin", "0011000000000000\n0001 001 001 1 00001\n")
    line = client.analysis.analyze_file("a.bin", 2, 2)["lines"][0]
    assert (line["address"], line["hint"]) == (0x3000, "ADD R1, R1, #1")
    client.request("update_source", "a.hex", "3000\nF02\n")
    (diagnostic,) = client.analysis.analyze_file("a.hex", 1, 2)["diagnostics"]
    assert (diagnostic["line"], diagnostic["message"][:22]) == (2, "expected 4 hexadecimal")


def test_a_flood_is_cut_during_a_run_and_restored_at_the_stop():
    console = BrowserConsole(lambda: None)
    console.take_update(is_running=True)
    console.write(b"first" + b"." * 20_000)
    assert len(console.take_update(is_running=True)["text"]) == MAX_LIVE_UPDATE_SIZE
    assert console.take_update(is_running=False)["text"].startswith("first")
