"""The language server's latency, from `didChange` to `publishDiagnostics` through its process.

Usage: python -m tests.bench.editor. It reports a missed target without failing.
"""

import json
import re
import subprocess
import time
from statistics import median

from tests.bench.assembler import generate_program
from tests.bench.run import LC3HW, format_verdict

URI = "file:///lab.asm"
EDIT_COUNT = 30
UNDEFINED_COUNT = 100


def encode_message(method, params, **fields):
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def encode_edit(text, version, uri=URI):
    params = {"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"text": text}]}
    return encode_message("textDocument/didChange", params)


def encode_opening(text, uri=URI):
    document = {"uri": uri, "languageId": "lc3", "version": 0, "text": text}
    return encode_message("textDocument/didOpen", {"textDocument": document})


def encode_initialization():
    capabilities = {"textDocument": {"publishDiagnostics": {"versionSupport": True}}}
    return encode_message("initialize", {"capabilities": capabilities}, id=0)


def read_message(stream):
    """Return the next message, or None at the end of `stream`."""
    headers = b"".join(iter(lambda: stream.readline().strip(), b""))
    return json.loads(stream.read(int(re.search(rb"\d+", headers)[0]))) if headers else None


def misspell_labels(source):
    """Make UNDEFINED_COUNT labels undefined, spread over the source. Each resembles many others."""
    routine_count = source.count("BRp LOOP")
    for n in range(0, routine_count, routine_count // UNDEFINED_COUNT)[:UNDEFINED_COUNT]:
        source = source.replace(f"BRp LOOP{n}\n", f"BRp LOPO{n}\n")
    return source


def generate_dense_program(line_count):
    """Return a source with a long label on every line, and UNDEFINED_COUNT that are undefined."""
    step = line_count // UNDEFINED_COUNT
    lines = [
        f"TABLE_ENTRY_{n} .FILL TABLE_{'ENTRY' if n % step else 'ENTYR'}_{n}"
        for n in range(line_count)
    ]
    return "\n".join([".ORIG x3000", *lines, ".END"])


def time_edits(server, source, versions):
    """Send the edits at once. Return the seconds until the last is answered, and every answer.

    Each edit defines another label, so no suggestion can be reused.
    """
    data = b"".join(encode_edit(source.replace(".END", f"NEW{n} .END"), n) for n in versions)
    start, answers = time.perf_counter(), []
    server.stdin.write(data)
    server.stdin.flush()
    while not answers or answers[-1]["version"] != versions[-1]:
        answers.append(read_message(server.stdout)["params"])
    assert len(answers[-1]["diagnostics"]) == UNDEFINED_COUNT
    return time.perf_counter() - start, answers


def measure_latency(name, source, target_seconds):
    with subprocess.Popen([LC3HW, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(encode_initialization() + encode_opening(".ORIG x3000\nHALT\n.END"))
        server.stdin.flush()
        read_message(server.stdout), read_message(server.stdout)
        times = [time_edits(server, source, [n + 1])[0] for n in range(EDIT_COUNT)]
        seconds, answers = time_edits(server, source, range(100, 100 + EDIT_COUNT))
    verdict = format_verdict(median(times) <= target_seconds, f"{target_seconds * 1e3:.0f} ms")
    print(
        f"{name}: median {median(times) * 1e3:.0f} ms, first {times[0] * 1e3:.0f} ms, "
        f"slowest {max(times) * 1e3:.0f} ms; {verdict}\n"
        f"  {EDIT_COUNT} edits at once: {seconds * 1e3:.0f} ms, {len(answers)} analysed; "
        f"{format_verdict(len(answers) == 1, 1)}"
    )


if __name__ == "__main__":
    for line_count, target in (2_000, 0.05), (20_000, 0.5):
        program = misspell_labels(generate_program(line_count))
        measure_latency(f"{line_count:,} lines", program, target)
        measure_latency(f"{line_count:,} labels", generate_dense_program(line_count), target)
