"""`lc3hw view`: how long a page takes to write, how large it is, and how it does in Chromium.

Usage: python -m tests.bench.view. It reports a missed target without failing.
"""

import os
import resource
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import sync_playwright

from tests.bench.run import LC3HW, format_verdict, read_keys, read_source, time_commands

#: Registers full of noise, which is as hard to compress as a recording gets.
NOISE = """
        .ORIG x3000
LOOP    ADD R0, R0, R1
        ADD R1, R1, R2
        LDR R2, R0, #0
        ADD R3, R3, R2
        LDR R4, R3, #0
        ADD R5, R5, R4
        ADD R6, R6, R5
        ADD R7, R7, R6
        ADD R1, R1, R7
        BR LOOP
        .END
"""
PROGRAMS = {
    "forth": (read_source("forth"), read_keys("forth"), []),
    "sort": (read_source("sort"), b"", []),
    "noise": (NOISE, b"", ["--randomize", "1"]),
}
FRAME = 1000 / 60  #: milliseconds

# Each step starts in a frame of its own, and is timed until the page has drawn that frame.
STEP_TIMES = """async () => {
  const times = [];
  for (let step = 0; step < 100; step++) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
    await scheduler.postTask(() => {}, { priority: "user-blocking" });
    times.push(performance.now() - start);
  }
  return times;
}"""


def time_hello():
    Path("hello.asm").write_text(read_source("hello"))
    (seconds,) = time_commands([LC3HW, "view", "hello.asm"])
    size = os.path.getsize("hello.html") / 1e6
    print(f"hello world: {seconds:.2f} s, {size:.2f} MB  {format_verdict(seconds < 3, '3 s')}\n")


def create_cpu_clock(tab):
    """Return a function that gives the CPU seconds of the page's main thread."""
    tools = tab.context.new_cdp_session(tab)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def get_cpu_seconds():
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(item["value"] for item in metrics if item["name"] == "TaskDuration")

    return get_cpu_seconds


def time_in_browser(browser, cycle):
    """Return seconds to the first frame, milliseconds per step, and the CPU time of both."""
    tab = browser.new_page(viewport={"width": 1440, "height": 900})
    get_cpu_seconds = create_cpu_clock(tab)
    start = time.perf_counter()
    tab.goto(f"{Path('p.html').resolve().as_uri()}#cycle={cycle}")
    tab.wait_for_selector("body.ready")
    tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    opening, opening_cpu = time.perf_counter() - start, get_cpu_seconds()
    steps = tab.evaluate(STEP_TIMES)
    step_cpu = (get_cpu_seconds() - opening_cpu) * 1000 / len(steps)
    assert tab.input_value("#cycle") == str(cycle + len(steps))
    tab.close()
    return opening, opening_cpu, median(steps), quantiles(steps, n=20)[-1], step_cpu


def time_recordings(browser):
    """Print each browser figure as the median of three loads. CPU is the page's main thread."""
    headings = "write s", "MB", "open s", "CPU s", "step ms", "95% ms", "CPU ms"
    print(f"{'program':<8}{'cycles':>10}" + "".join(f"{item:>9}" for item in headings))
    for cycles in 100_000, 1_000_000:
        for name, (text, stdin, options) in PROGRAMS.items():
            Path("p.asm").write_text(text)
            command = [LC3HW, "view", "p.asm", "--cycles", f"0:{cycles - 1}", *options]
            (seconds,) = time_commands(command, stdin=stdin, repeats=2)
            size = os.path.getsize("p.html") / 1e6
            visits = [time_in_browser(browser, cycles - 1000) for _ in range(3)]
            opening, _, step, *_ = times = [median(item) for item in zip(*visits, strict=True)]
            meets_targets = size < 10 and opening < 1 and step < FRAME
            note = (
                format_verdict(meets_targets, "10 MB, 1 s, one frame") if cycles == 100_000 else ""
            )
            figures = "".join(f"{item:9.2f}" for item in (seconds, size, *times))
            print(f"{name:<8}{cycles:10,}{figures}  {note}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        os.chdir(directory)
        time_hello()
        time_recordings(playwright.chromium.launch(executable_path=shutil.which("chromium")))
