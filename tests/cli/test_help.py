import pytest
from click.testing import CliRunner

from lc3hw.cli import COMMANDS, main


def invoke(*arguments, **options):
    return CliRunner().invoke(main, arguments, prog_name="lc3hw", **options)


def test_help_lists_every_command_with_its_whole_summary():
    output = invoke("help").output
    assert output == invoke("--help").output and "Grade a class:" in output
    assert all(f"\n  {name} " in output for name in COMMANDS)
    assert "..." not in output.partition("Options:")[2]
    assert invoke("help", "run").output == invoke("run", "--help").output


def test_a_file_with_no_command_gets_a_hint():
    result = invoke("Hello.ASM")
    assert result.exit_code == 2 and "`lc3hw run Hello.ASM`" in result.output


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *((f"{command} ex", "file,ex") for command in ("run", "asm a.asm", "test", "sim a --vcd")),
        ("sim a --engine c", "plain,compiled"),
        ("deb", "plain,debug"),
    ],
)
def test_shell_completion(line, expected):
    words = {"COMP_WORDS": f"lc3hw {line}", "COMP_CWORD": str(len(line.split()))}
    assert invoke(env={"_LC3HW_COMPLETE": "bash_complete", **words}).output.strip() == expected


def test_run_takes_input(tmp_path):
    (path := tmp_path / "p.asm").write_text(".ORIG x3000\nGETC\nGETC\nHALT\n.END")
    assert "R0 = x000A" in invoke("run", str(path), "--input", r"a\n", "--show", "R0").output


def test_the_examples_are_written_but_never_over_an_edit(tmp_path):
    directory = tmp_path / "new/examples"
    assert [invoke("examples", str(directory)).exit_code for _ in range(2)] == [0, 0]
    assert (directory / "extensions/stack.py").is_file() and not list(directory.rglob("__*"))
    (directory / "hello.asm").write_text("; mine")
    (directory / "forth.asm").unlink()
    assert "--force" in invoke("examples", str(directory)).output
    assert (directory / "hello.asm").read_text() == "; mine"
    assert not (directory / "forth.asm").exists()
    assert invoke("examples", str(directory), "--force").exit_code == 0
    assert "HALT" in (directory / "hello.asm").read_text()
