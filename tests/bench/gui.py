"""`lc3hw gui` in Chromium: start-up, steps, runs, a flood of output, and typing in a long file.

Usage: python -m tests.bench.gui. It reports a missed target without failing.
"""

import os
import shutil
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import sync_playwright

from tests.bench.run import LC3HW, format_verdict, read_source, time_commands
from tests.bench.view import create_cpu_clock
from tests.gui.driver import Server, Tab

FLOOD = '.ORIG x3000\nL LEA R0, S\nPUTS\nBR L\nS .STRINGZ "All work and no play\\n"\n.END'
LONG_SOURCE = "".join(f"L{n} ADD R1, R1, #1 ; line {n}\n  BRp L{n}\n" for n in range(2500))

# `pressKey` returns the time from a key press to the end of the frame in which `isDone` holds.
HELPERS = """() => {
  const waitForPaint = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  window.getText = (selector) => document.querySelector(selector).textContent;
  window.timeUntil = async (action, isDone) => {
    const start = performance.now();
    await new Promise((resolve) => {
      const observer = new MutationObserver(() => isDone() && resolve(observer.disconnect()));
      observer.observe(document.body, { subtree: true, childList: true });
      action();
    });
    await waitForPaint();
    return performance.now() - start;
  };
  window.pressKey = (key, shiftKey, isDone) =>
    timeUntil(() => dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey })), isDone);
  // Returns a function that ends the measurement, and gives the main thread's longest pause.
  window.measurePauses = () => {
    let [last, longest] = [performance.now(), 0];
    const timer = setInterval(() => {
      [last, longest] = [performance.now(), Math.max(longest, performance.now() - last)];
    }, 10);
    return () => (clearInterval(timer), longest);
  };
}"""
STEP = """(isBackward) => {
  const count = getText("#instruction-count");
  const hasMoved = () => getText("#instruction-count") !== count;
  return pressKey(isBackward ? "F10" : "F11", isBackward, hasMoved);
}"""
RUN = """async () => {
  const getPause = measurePauses();
  return [await pressKey("F5", false, () => getText("#status").startsWith("Halted")), getPause()];
}"""
PAUSE = '() => pressKey("F6", false, () => getText("#status").startsWith("Paused"))'
TYPE = """(text) => timeUntil(() => document.execCommand("insertText", false, text), () => true)"""


@contextmanager
def open_program(browser, text):
    """Yield a tab, and the seconds from starting the command until the page was ready."""
    Path("p.asm").write_text(text)
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    time.sleep(2)  # a new window keeps Chromium busy
    start = time.perf_counter()
    server = Server(".", "p.asm", "--port", 0)
    try:
        tab = Tab(page, server.url)
        seconds = time.perf_counter() - start
        page.evaluate(HELPERS)
        yield tab, seconds
    finally:
        page.close()
        server.stop()
        shutil.rmtree(".lc3hw-drafts", ignore_errors=True)


def print_times(title, page, script, arguments):
    """CPU time, of the page's main thread, depends less on what else the computer is doing."""
    times, get_cpu_seconds = [], create_cpu_clock(page)
    start_seconds = get_cpu_seconds()
    for argument in arguments:
        times.append(page.evaluate(script, argument))
        time.sleep(0.1)  # as fast as a person, so that the server's idle work starts too
    cpu = 1000 * (get_cpu_seconds() - start_seconds) / len(times)
    worst = quantiles(times, n=20)[-1]
    verdict = format_verdict(worst < 50, "50 ms")
    print(
        f"{title}: median {median(times):.0f} ms, 95% {worst:.0f} ms, CPU {cpu:.0f} ms  {verdict}"
    )


def time_runs(browser):
    start_times = []
    for name in "spin", "fib", "sieve":
        with open_program(browser, read_source(name)) as (tab, seconds):
            start_times.append(seconds)
            print_times(f"{name}, a step", tab.page, STEP, [False] * 20)
            milliseconds, pause = tab.page.evaluate(RUN)
            (run_seconds,) = time_commands([LC3HW, "run", "p.asm"])
            ratio = 1000 * run_seconds / milliseconds
            count = tab.page.text_content("#instruction-count")
            print(
                f"{name}, {count}: {ratio:.2f} of the speed of `run`, "
                f"longest pause {pause:.0f} ms  {format_verdict(ratio >= 0.5, '0.5')}"
            )
            print_times(f"{name}, a step back from there", tab.page, STEP, [True] * 20)
            start = time.perf_counter()
            tab.press_keys("F7")
            tab.page.frame_locator("iframe").locator("body.ready").wait_for()
            print(f"{name}, opening the datapath there: {time.perf_counter() - start:.2f} s")
    seconds = median(start_times)
    print(f"start-up: {seconds:.2f} s  {format_verdict(seconds < 2, '2 s')}")


def time_flood(browser):
    with open_program(browser, FLOOD) as (tab, _):
        tab.page.evaluate("() => { window.getPause = measurePauses(); }")
        tab.press_keys("F5")
        time.sleep(3)
        pause, stop = tab.page.evaluate("getPause()"), tab.page.evaluate(PAUSE)
        print(f"flood: longest pause {pause:.0f} ms, and Pause takes {stop:.0f} ms")


def time_typing(browser):
    with open_program(browser, f".ORIG x3000\n{LONG_SOURCE}HALT\n.END\n") as (tab, _):
        tab.press_keys(*["PageDown"] * 20, "End")
        print_times("5,000 lines, a key", tab.page, TYPE, " ; a comment that is typed key by key")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        os.chdir(directory)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for benchmark in time_runs, time_flood, time_typing:
            benchmark(browser)
