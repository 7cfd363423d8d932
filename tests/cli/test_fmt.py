import pytest

from lc3hw.toolchain.editor import formatter
from tests.toolchain.commands import run_cli

UNFORMATTED = b"""\xef\xbb\xbf; caf\xe9
.orig x3000
  ; indented
go:\tadd r0 r0,#1 ;one
                 ;more
BRNZP none // two
alone
\xe5\xbe\xaa ret
s .stringz "a ;\xe9\t "
.end
  Prose,  as it was.

"""
FORMATTED = b"""\xef\xbb\xbf; caf\xe9
        .ORIG x3000
        ; indented
go:     ADD R0, R0, #1          ;one
                                ;more
        BRnzp none              // two
alone
\xe5\xbe\xaa      RET
s       .STRINGZ "a ;\xe9\t "
        .END
  Prose,  as it was.
"""


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_check_then_format(tmp_path, ending):
    unformatted = UNFORMATTED.replace(b"go:\t", b"go: ").replace(b"\n", ending)
    assert run_cli(tmp_path, "fmt --check a.asm", a=unformatted).exit_code == 1
    assert (tmp_path / "a.asm").read_bytes() == unformatted
    assert run_cli(tmp_path, "fmt a.asm").exit_code == 0
    assert (tmp_path / "a.asm").read_bytes() == FORMATTED.replace(b"\n", ending)
    assert run_cli(tmp_path, "fmt --check a.asm").exit_code == 0


@pytest.mark.parametrize("line", ["add r0", '.stringz "open  '])
def test_a_file_with_a_syntax_error_is_unchanged(tmp_path, line):
    source = f".orig x3000\n{line}\n"
    result = run_cli(tmp_path, "fmt a.asm b.asm", a=source, b=UNFORMATTED)
    assert (result.exit_code, "a.asm:2:" in result.stderr) == (1, True)
    assert (tmp_path / "a.asm").read_text() == source
    assert (tmp_path / "b.asm").read_bytes() != UNFORMATTED


def test_a_dash_filters_standard_input(tmp_path):
    result = run_cli(tmp_path, "fmt -", stdin=UNFORMATTED.replace(b"go:\t", b"go: "))
    assert (result.exit_code, result.stdout_bytes, result.stderr) == (0, FORMATTED, "")
    result = run_cli(tmp_path, "fmt --check -", stdin=UNFORMATTED)
    assert (result.exit_code, result.stdout, result.stderr) == (1, "", "would reformat <stdin>\n")
    result = run_cli(tmp_path, "fmt -", stdin=".orig x3000\nadd r0")
    assert (result.exit_code, result.stdout, "<stdin>:2:" in result.stderr) == (1, "", True)


@pytest.mark.parametrize("label", ["nop", "PUTC", "brzn"])
def test_end_is_kept_after_a_label_that_is_also_a_mnemonic(tmp_path, label):
    run_cli(tmp_path, "fmt a.asm", a=f".orig x3000\nLD R0,{label}\n{label} .END\n {label}\n")
    assert (tmp_path / "a.asm").read_text().splitlines()[2].split() == [label, ".END"]


@pytest.mark.parametrize("old, new", [("#1", "#2"), ("alone", "other"), ("none", "go")])
def test_a_result_that_assembles_differently_is_not_written(tmp_path, monkeypatch, old, new):
    format_lines = formatter._format_lines
    monkeypatch.setattr(
        formatter,
        "_format_lines",
        lambda program: [line.replace(old, new) for line in format_lines(program)],
    )
    result = run_cli(tmp_path, "fmt a.asm", a=UNFORMATTED)
    assert (result.exit_code, "would change its words or labels" in result.stderr) == (1, True)
    assert (tmp_path / "a.asm").read_bytes() == UNFORMATTED


def test_hard_links_are_kept_and_a_read_only_file_is_not_changed(tmp_path):
    run_cli(tmp_path, "check a.asm", a=UNFORMATTED, b=UNFORMATTED)
    (tmp_path / "link.asm").hardlink_to(tmp_path / "a.asm")
    (tmp_path / "b.asm").chmod(0o444)
    result = run_cli(tmp_path, "fmt b.asm a.asm")
    assert (result.exit_code, "read-only" in result.stderr) == (1, True)
    assert (tmp_path / "b.asm").read_bytes() == UNFORMATTED
    assert (tmp_path / "link.asm").read_bytes() == (tmp_path / "a.asm").read_bytes() != UNFORMATTED
