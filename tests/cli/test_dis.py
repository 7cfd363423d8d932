from lc3hw import assemble
from tests.toolchain.commands import run_cli
from tests.toolchain.samples import HI, HI_WORDS, get_words


def test_labels_come_from_the_symbol_file(tmp_path):
    run_cli(tmp_path, "asm a.asm", a=HI)
    text = run_cli(tmp_path, "dis a.obj").stdout
    assert "LEA R0, Msg" in text and '.STRINGZ "Hi"' in text
    assert get_words(assemble(text)) == HI_WORDS


def test_output_goes_to_a_file_but_never_over_the_input(tmp_path):
    assert run_cli(tmp_path, "dis a.asm -o a.asm", a=HI).exit_code == 1
    assert run_cli(tmp_path, "dis a.asm -o b.asm").exit_code == 0
    assert (tmp_path / "a.asm").read_text() == HI
    assert get_words(assemble((tmp_path / "b.asm").read_text())) == HI_WORDS


def test_a_source_is_replaced_only_with_force_and_an_object_never(tmp_path):
    run_cli(tmp_path, "asm a.asm", a=HI)
    assert "--force" in run_cli(tmp_path, "dis a.obj -o a.asm").stderr
    assert run_cli(tmp_path, "dis a.asm -o a.obj --force").exit_code == 2
    assert (tmp_path / "a.asm").read_text() == HI
    assert run_cli(tmp_path, "dis a.obj -o a.asm --force").exit_code == 0
    assert run_cli(tmp_path, "dis a.obj -o -").stdout == (tmp_path / "a.asm").read_text()
