import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def run_adapter(data):
    command = [sys.executable, "-m", "lc3hw", "dap"]
    return subprocess.run(command, input=data, capture_output=True, timeout=60)


def encode_request(number, command, arguments):
    body = json.dumps(
        {"seq": number, "type": "request", "command": command, "arguments": arguments}
    )
    return f"Content-Length: {len(body)}\r\n\r\n{body}".encode()


def test_an_invalid_request_fails_alone():
    requests = [
        ("launch", {"program": str(ROOT / "examples/hello.asm")}),
        *(("readMemory", {"memoryReference": 5}), ("launch", [1]), ("fly", {})),
        ("evaluate", {"expression": "PC + 1"}),
    ]
    result = run_adapter(b"".join(encode_request(n, *item) for n, item in enumerate(requests, 1)))
    messages = map(json.loads, re.split(rb"Content-Length: \d+\r\n\r\n", result.stdout)[1:])
    responses = [message for message in messages if message["type"] == "response"]
    assert [response["success"] for response in responses] == [True, False, False, False, True]
    assert responses[-1]["body"]["result"] == "x3001 (12289)"
    assert (result.returncode, result.stderr) == (0, b"")


def test_input_that_is_not_the_protocol_is_an_error():
    result = run_adapter(b"Content-Length: 3\r\n\r\nhi!")
    assert result.returncode == 1 and b"not the Debug Adapter Protocol" in result.stderr


@pytest.mark.slow
def test_microsofts_client_and_the_vs_code_package(tmp_path):
    def run_tool(*command):
        modules = str(directory / "node_modules")
        environment = os.environ | {"NODE_PATH": modules, "PYTHON": sys.executable}
        result = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, text=True
        )
        assert not result.returncode, result.stdout + result.stderr

    ignore = shutil.ignore_patterns("node_modules", "dist")
    directory = shutil.copytree(
        ROOT / "toolchain/editor/vscode", tmp_path / "vscode", ignore=ignore
    )
    run_tool("npm", "install", "--no-audit", "--no-fund")
    run_tool("node", "--test", Path(__file__).with_name("dap.test.cjs"))
    run_tool("npm", "run", "package")
    with zipfile.ZipFile(directory / "dist/lc3hw.vsix") as package:
        assert b"lc3hw.path" in package.read("extension/dist/extension.js")
