"""The results of a campaign as text, JSON and JUnit XML."""

import json
from collections.abc import Iterator, Mapping
from textwrap import indent
from typing import Any
from xml.etree import ElementTree

from lc3hw.sim.cores.campaign import Campaign, Failure, OpcodeResult
from lc3hw.sim.cores.coverage import get_bins
from lc3hw.sim.cores.failure_files import FailureFiles, format_statements
from lc3hw.text import escape_control_characters, escape_line

MAX_LISTED_STATEMENTS = 24
MAX_LISTED_NAMES = 8

type Files = Mapping[str, FailureFiles]  #: by the name of a failure


def format_failure(failure: Failure, files: FailureFiles) -> str:
    program, mismatch = failure.run
    lines = list(mismatch.format_details())
    if program.latency:
        lines.append(f"memory was ready after {program.latency} cycles")
    statements = list(format_statements(failure)) if program.words else []
    lines.append(f"found by {failure.origin}")
    if 0 < len(statements) <= MAX_LISTED_STATEMENTS:
        lines[-1] += ", and shrunk to:" if failure.is_shrunk else ":"
        lines += (
            " " * (2 if text.startswith((".ORIG", ".END")) else 4) + text for text in statements
        )
    labels = "program", "waveform", "replay", "not written"
    lines += (f"{label}: {text}" for label, text in zip(labels, files, strict=True) if text)
    title = f"{escape_line(failure.name)} failed: {mismatch.format_subject()}"
    return escape_control_characters(f"{title}\n{indent('\n'.join(lines), '  ')}")


def _get_covered_count(result: OpcodeResult) -> int:
    return len(get_bins(result.opcode)) - len(result.missed_bins)


def _format_table(campaign: Campaign) -> Iterator[str]:
    def format_row(*cells: str) -> str:
        return "{:<8}  {:<8}  {:>9}  {:>8}  {:>12}  {:>5}".format(*cells, *[""] * 4).rstrip()

    yield format_row("opcode", "result", "directed", "coverage", "instructions", "CPI")
    for opcode, result in campaign.opcodes.items():
        cells = [opcode.name, result.status.replace("fail", "FAIL")]
        if result.status not in ("skipped", "untested"):
            cells.append(f"{result.test_count - result.failed_count}/{result.test_count}")
            cells.append(f"{_get_covered_count(result)}/{len(get_bins(opcode))}")
            cells += [f"{result.instruction_count:,}", f"{result.cpi:.2f}" if result.cpi else "-"]
        yield format_row(*cells)
    for name, count, ending, failure in campaign.programs:
        outcome = "FAIL after" if failure else "pass,"
        yield escape_line(
            f"{name}: {outcome} {count:,} instructions{'' if failure else f', {ending}'}"
        )


def list_notes(campaign: Campaign) -> Iterator[str]:
    """Yield what limits the verdict, and what may explain a failure."""
    model = campaign.model

    def format_names(names: list[str]) -> str:
        return ", ".join(names[:MAX_LISTED_NAMES]) + ", ..." * (len(names) > MAX_LISTED_NAMES)

    if not model.has_steps:
        yield "only stores were compared: with `boundary` and [registers], every step is"
    elif names := model.find_missing_registers():
        yield f"these are not in [registers], so they were not compared: {format_names(names)}"
    if names := [opcode.name for opcode, r in campaign.opcodes.items() if r.status == "untested"]:
        yield f"no test of {', '.join(names)} fits the memory and the opcodes that work"
    if campaign.failures:
        if names := model.testbench.ports.default_inputs:
            yield f"these inputs are 0, since [inputs] does not set them: {format_names(names)}"
        if names := model.testbench.netlist.find_undriven_signals():
            yield f"nothing drives these signals, so they are 0: {format_names(names)}"


def format_text_report(campaign: Campaign, files: Files, *, is_passed: bool) -> str:
    sections = ["\n".join(_format_table(campaign))]
    sections += (format_failure(failure, files[failure.name]) for failure in campaign.failures)
    verdict = (
        "pass"
        if is_passed
        else f"FAIL ({', '.join(f.name for f in campaign.failures) or 'nothing could be tested'})"
    )
    count, edition = campaign.instruction_count, campaign.core.edition
    summary = f"{verdict}: {count:,} instructions agreed with edition {edition}"
    if campaign.timed_count:
        summary += f", at CPI {campaign.cycle_count / campaign.timed_count:.2f}"
    lines = [*(f"note: {note}" for note in list_notes(campaign)), summary]
    return "\n\n".join([*sections, "\n".join(map(escape_line, lines))])


def _convert_failure(failure: Failure | None, files: Files) -> dict[str, Any] | None:
    if not failure:
        return None
    mismatch = failure.run.mismatch
    differences = {n: {"expected": e, "actual": a} for n, (e, a) in mismatch.differences.items()}
    return {
        "address": mismatch.accesses.address,
        "word": mismatch.accesses.word,
        "operands": mismatch.format_operands(),
        "differences": differences,
        "hang": mismatch.hang or None,
        "message": format_failure(failure, files[failure.name]),
        "program": files[failure.name].source,
        "waveform": files[failure.name].waveform,
    }


def build_report(
    path: str, campaign: Campaign | None, files: Files, error: str | None = None
) -> dict[str, Any]:
    """Return the JSON report. Without a `campaign`, `error` says why the core could not be run."""
    report: dict[str, Any] = {
        "core": path,
        "passed": False,
        "error": error,
        "opcodes": [],
        "programs": [],
    }
    if not campaign:
        return report
    for opcode, result in campaign.opcodes.items():
        coverage = {"covered": _get_covered_count(result), "missed": list(result.missed_bins)}
        report["opcodes"].append(
            {"name": opcode.name, "status": result.status, "tests": result.test_count}
            | {"failed_tests": result.failed_count, "instructions": result.instruction_count}
            | {"coverage": coverage, "cpi": result.cpi}
            | {"failure": _convert_failure(result.failure, files)}
        )
    for name, count, _, failure in campaign.programs:
        report["programs"].append(
            {"name": name, "status": "fail" if failure else "pass", "instructions": count}
            | {"failure": _convert_failure(failure, files)}
        )
    return report | {
        "passed": not campaign.failures and campaign.instruction_count > 0,
        "edition": campaign.core.edition,
        "compared": "steps" if campaign.model.has_steps else "stores",
        "instructions": campaign.instruction_count,
        "cpi": campaign.cycle_count / campaign.timed_count if campaign.timed_count else None,
        "notes": list(list_notes(campaign)),
    }


def format_json_report(report: Mapping[str, Any]) -> str:
    return json.dumps(report, indent=2) + "\n"


def format_junit_report(report: Mapping[str, Any]) -> str:
    """A test case for each opcode and program."""
    root, name = ElementTree.Element("testsuites"), escape_line(report["core"])
    suite = ElementTree.SubElement(root, "testsuite", name=name)

    def add_case(case_name: str, tag: str | None, text: str = "") -> None:
        case = ElementTree.SubElement(
            suite, "testcase", classname=name, name=escape_line(case_name)
        )
        if tag:
            text = escape_control_characters(text)
            ElementTree.SubElement(case, tag, message=text.partition("\n")[0]).text = text

    entries = [*report["opcodes"], *report["programs"]]
    for entry in entries:
        if entry["failure"]:
            add_case(entry["name"], "failure", entry["failure"]["message"])
        else:
            add_case(
                entry["name"], None if entry["status"] == "pass" else "skipped", entry["status"]
            )
    if not report["passed"] and not any(entry["failure"] for entry in entries):
        add_case("core", "error", report["error"] or "nothing could be tested")
    suite.set("tests", str(len(suite)))
    for attribute, tag in ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
        suite.set(attribute, str(len(suite.findall(f"*/{tag}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
