"""Programs for the toolchain's tests, and what must hold of every source and every image."""

from lc3hw import Error, assemble
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.assembly import analyze_source
from lc3hw.toolchain.disassembler.image import disassemble
from lc3hw.toolchain.editor.formatter import format_source

HI = """\
.ORIG x3000
GO LEA R0, Msg ; hi
PUTS
HALT
Msg .STRINGZ "Hi"
BUF .BLKW 2
A_label_longer_than_16 .FILL #-2
.END
"""
HI_WORDS = [(0x3000, [0xE002, 0xF022, 0xF025, 0x48, 0x69, 0, 0, 0, 0xFFFE])]
TWO_BLOCKS = ".ORIG x5000\nHALT\n.END\n.ORIG x4000\nN .FILL 1\n.END\n"


def get_words(image):
    return [(block.origin, list(block.words)) for block in image.blocks]


def get_comments(source):
    comments = (lexer.get_comment(line).rstrip() for line in lexer.split_lines(source))
    return list(filter(None, comments))


def check_image(image):
    """Assert that `dis` preserves every word."""
    reassembled = assemble(disassemble(image))
    assert [b for b in get_words(reassembled) if b[1]] == [b for b in get_words(image) if b[1]]


def check_source(source):
    """Assert that `fmt` preserves words, symbols and comments. Return whether it assembles."""
    assembly = analyze_source(source)
    for diagnostic in assembly.diagnostics:
        assert diagnostic.report().replace("\n", "").isprintable()
    try:
        formatted = format_source(source)
    except Error:
        assert assembly.parsed.log.error_count
        return False
    assert format_source(formatted) == formatted
    assert get_comments(formatted) == get_comments(source.rstrip("\0"))
    if assembly.parsed.log.error_count:
        return False
    before, after = assemble(source), assemble(formatted)
    assert (get_words(after), after.symbols) == (get_words(before), before.symbols)
    return True
