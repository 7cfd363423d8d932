"""Packs a recording and the files in assets/ into one self-contained page."""

import html
import json
import sys
import zlib
from array import array
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import Any

from lc3hw.extensions.device import iterate_addresses
from lc3hw.hdl.control.word import STATE_COUNT, Micro
from lc3hw.hdl.extension import describe_hardware
from lc3hw.sim.engines.rtl.engine import HardwareEngine
from lc3hw.sim.runtime.machine import Machine
from lc3hw.sim.view.diagram import build_state_diagram, format_transfers
from lc3hw.sim.view.listing import Listing, build_program_data, build_step_data, get_file_name
from lc3hw.sim.view.recorder import SignalRecording, get_page_signals

ASSETS = Path(__file__).with_name("assets")
STYLES = ("page.css", "layouts.css", "figures.css")
SCRIPTS = (
    *("common.js", "recording.js", "datapath.js", "diagram.js"),
    *("panels.js", "console.js", "source.js", "player.js", "controls.js"),
)


def build_control_data(hardware: HardwareEngine) -> dict[str, Any]:
    microcode, edition, fields = hardware.microcode, hardware.edition, hardware.control_fields
    return {
        "fields": [
            {
                "name": field.name,
                "width": field.width,
                "choices": [choice.label for choice in field.choices],
                "added": field.is_added,
            }
            for field in fields
        ],
        "states": [
            {
                "transfers": format_transfers(row, edition),
                "control": {
                    field.name: field.choices[field.get_value(row)].label
                    if field.choices
                    else field.get_value(row)
                    for field in fields
                },
            }
            for row in (microcode.get(state, Micro()) for state in range(STATE_COUNT))
        ],
        "diagram": build_state_diagram(microcode, edition, hardware.extensions),
    }


def describe_design(hardware: HardwareEngine) -> str:
    parts = [f"Edition {hardware.edition}"]
    if hardware.extensions:
        parts[0] += f" with {' and '.join(hardware.extensions.names)}"
    if hardware.microcode != describe_hardware(hardware.edition, hardware.extensions).microcode:
        parts.append("custom microcode")
    if hardware.memory_latency > 1:
        parts.append(f"memory latency {hardware.memory_latency}")
    return ", ".join(parts)


def build_machine_data(machine: Machine, listing: Listing) -> dict[str, Any]:
    """Return the page's data that is the same for every cycle of a run."""
    hardware = machine.hardware
    assert hardware
    return {
        "edition": hardware.edition,
        "signals": get_page_signals(hardware),
        "added_registers": hardware.added_registers,
        "devices": {
            address: name
            for device in machine.state.architecture.devices
            for name, addresses in iterate_addresses(device)
            for address in addresses
        },
        **build_control_data(hardware),
        **build_program_data(listing),
    }


def build_cycle_data(recording: SignalRecording, listing: Listing) -> dict[str, Any]:
    """Return the page's data about the recorded cycles, except the signal values."""
    return {
        "first": recording.first,
        "length": recording.length,
        "summary": f"{describe_design(recording.hardware)}, {recording.summary}.",
        "unfinished": recording.stop is None or recording.stop.kind != "halt",
        "output": list(recording.output),
        "output_cycles": recording.output_cycles,
        **build_step_data(recording, listing),
    }


def build_page_data(recording: SignalRecording) -> dict[str, Any]:
    listing = Listing(recording.machine.program)
    return build_machine_data(recording.machine, listing) | build_cycle_data(recording, listing)


def encode_signals(recording: SignalRecording) -> bytes:
    """Return the values grouped by signal, which compresses far better than grouped by cycle."""
    words = array("H")
    for name in get_page_signals(recording.hardware):
        words += recording.columns[name][
            : recording.length + 1
        ]  # the extra cycle shows the last loads
    if sys.byteorder == "big":
        words.byteswap()
    return words.tobytes()


def compress_base64(data: bytes) -> str:
    """Compress and encode `data`. Base64 also keeps a program's text from being parsed as HTML."""
    return b64encode(zlib.compress(data, 4)).decode()


def read_assets(*names: str) -> str:
    return "\n".join((ASSETS / name).read_text(encoding="utf-8") for name in names)


def fill_template(
    main_script: str, title: str = "", page_data: str = "", signals: str = "", style: str = ""
) -> str:
    """Return the page, with `main_script` after the shared scripts and `style` after the styles."""
    script = f"{read_assets(*SCRIPTS)}\n{main_script}"
    return Template(read_assets("page.html")).substitute(
        title=html.escape(title),
        style=read_assets(*STYLES) + style,
        datapath=read_assets("datapath.svg"),
        script=script,
        script_hash=f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}",
        page_data=page_data,
        signals=signals,
    )


def render_page(recording: SignalRecording) -> str:
    return fill_template(
        read_assets("main.js"),
        ", ".join(map(get_file_name, recording.machine.program.images)),
        compress_base64(json.dumps(build_page_data(recording), separators=(",", ":")).encode()),
        compress_base64(encode_signals(recording)),
    )
