"""The search for a misspelt name, against dynamic programming."""

from functools import cache
from random import Random

import pytest

from lc3hw.toolchain.assembler.assembly import analyze_source
from lc3hw.toolchain.assembler.messages import spelling
from lc3hw.toolchain.assembler.messages.spelling import SpellingIndex
from tests.bench.editor import UNDEFINED_COUNT, generate_dense_program


@cache
def compute_lcs_length(left, right):
    if not left or not right:
        return 0
    if left[0] == right[0]:
        return 1 + compute_lcs_length(left[1:], right[1:])
    return max(compute_lcs_length(left[1:], right), compute_lcs_length(left, right[1:]))


@pytest.mark.parametrize("length", [1, 2, 7, 8, 9, 15, 16, 33])
def test_lcs_lengths(length):
    random = Random(length)
    names = ["".join(random.choices("AB01 É", k=length)) for _ in range(12)] + ["A" * length]
    group = spelling._NameGroup(names)
    for word in "A" * 20, *("".join(random.choices("AB01 ÉZ", k=n)) for n in (0, 1, 5, 18)):
        assert [*group.compute_lcs_lengths(word)] == [compute_lcs_length(n, word) for n in names]


@pytest.mark.parametrize(
    ("word", "names", "expected"),
    [
        ("LOPO", "LOP LOPOS LOOP", "LOOP"),  # the same letters come first
        ("SAVEX", "SAVE SAVE2 SAVE1", "SAVE2"),  # then the same length, and the earlier name
        ("COUNTR", "CONT COUNTER", "COUNTER"),
        ("DONE", "START LOOP", None),
        ("A" * 41, "A" * 40, None),
        ("X", "", None),
    ],
)
def test_the_closest_match(word, names, expected):
    assert SpellingIndex(names.split()).find_closest_match(word) == expected


def test_a_distant_label_is_suggested():
    filler = "".join(f"L{n} .FILL 0\n" for n in range(1000))
    source = f".ORIG x3000\n.FILL BUFER\n{filler}BUFFER .FILL 0\n.END"
    assert [d.help for d in analyze_source(source).diagnostics] == ["did you mean `BUFFER`?"]


def test_labels_are_compared_in_groups_and_not_one_by_one(monkeypatch):
    words, compute = [], spelling._NameGroup.compute_lcs_lengths
    monkeypatch.setattr(
        spelling._NameGroup,
        "compute_lcs_lengths",
        lambda self, word: words.append(word) or compute(self, word),
    )
    spelling.get_spelling_index.cache_clear()
    for _ in range(2):  # the second analysis reuses the results
        diagnostics = analyze_source(generate_dense_program(1000)).diagnostics
    assert [d.help for d in diagnostics] == [
        f"did you mean `TABLE_ENTRY_{n}`?" for n in range(0, 1000, 10)
    ]
    assert len(words) <= 3 * UNDEFINED_COUNT
