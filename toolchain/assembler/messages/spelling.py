"""Finds the name that a word is most likely a misspelling of.

Similarity is twice the length of the longest common subsequence (LCS), over the sum of the two
lengths. `difflib` takes tens of microseconds for each name, which is too slow for an editor.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from operator import eq

MAX_WORD_LENGTH = 40
_MAX_RANKED_COUNT = 10  #: of the most similar names
_BIT_COUNTS = bytes(byte.bit_count() for byte in range(256))


class _NameGroup:
    """Names of one length, packed into an integer with a bit for each character.

    A name's lane has at least one spare bit, which absorbs a carry.
    """

    def __init__(self, names: list[str]) -> None:
        self.names, self.length = names, len(names[0])
        self._lane_size = self.length // 8 + 1  # in bytes
        width = 8 * self._lane_size
        self._text = "".join(name.ljust(width) for name in names)[::-1]
        self._lanes = int(("1" * self.length).rjust(width, "0") * len(names), 2)
        self._masks: dict[str, int] = {}

    def _get_mask(self, character: str) -> int:
        """Return an integer with a 1 wherever a name has `character`."""
        if character not in self._masks:
            gaps = ["0" * len(part) for part in self._text.split(character)]
            self._masks[character] = int("1".join(gaps), 2)
        return self._masks[character]

    def compute_lcs_lengths(self, word: str) -> bytes:
        """Return the length of each name's LCS with `word`, by the bit-parallel algorithm."""
        unmatched = self._lanes
        for character in word:
            matches = unmatched & self._get_mask(character)
            unmatched = (unmatched + matches | unmatched - matches) & self._lanes
        size, name_count = self._lane_size, len(self.names)
        matched = (unmatched ^ self._lanes).to_bytes(size * name_count, "little")
        counts = matched.translate(_BIT_COUNTS)
        return sum(int.from_bytes(counts[i::size]) for i in range(size)).to_bytes(name_count)


class SpellingIndex:
    def __init__(self, names: Iterable[str]) -> None:
        self._indexes = {name: index for index, name in enumerate(dict.fromkeys(names))}
        by_length: dict[int, list[str]] = {}
        for name in self._indexes:
            by_length.setdefault(len(name), []).append(name)
        self._groups = [_NameGroup(group) for group in by_length.values()]
        self.find_closest_match = lru_cache(maxsize=1024)(self._find_closest_match)

    def _find_closest_match(self, word: str, cutoff: float = 0.6) -> str | None:
        """Return the best name whose similarity is at least `cutoff`. A tie goes to the earlier."""
        if len(word) > MAX_WORD_LENGTH:
            return None
        letters = sorted(word)

        def get_rank(match: tuple[str, float]) -> tuple[bool, float, int, int]:
            name, similarity = match
            score = similarity + (len(name) == len(word)) / 7
            aligned_count = sum(map(eq, name, word, strict=False))
            return sorted(name) == letters, score, aligned_count, -self._indexes[name]

        matches = list(islice(self._iterate_matches(word, cutoff), _MAX_RANKED_COUNT))
        return max(matches, key=get_rank)[0] if matches else None

    def _iterate_matches(self, word: str, cutoff: float) -> Iterator[tuple[str, float]]:
        """Yield the names of about the length of `word`, by descending similarity."""
        levels = []
        for group in self._groups:
            length, total_length = group.length, group.length + len(word)
            max_lcs_length = min(length, len(word))
            if abs(length - len(word)) > 2 + len(word) // 4:
                continue
            if 2 * max_lcs_length / total_length >= cutoff:
                lcs_lengths = group.compute_lcs_lengths(word)
                for lcs_length in range(max_lcs_length, 0, -1):
                    if (similarity := 2 * lcs_length / total_length) < cutoff:
                        break
                    levels.append((similarity, lcs_length, lcs_lengths, group.names))
        levels.sort(key=lambda level: -level[0])
        for similarity, lcs_length, lcs_lengths, names in levels:
            index = -1
            while (index := lcs_lengths.find(lcs_length, index + 1)) >= 0:
                yield names[index], similarity


@lru_cache(maxsize=4)
def get_spelling_index(names: tuple[str, ...]) -> SpellingIndex:
    """Indexes are shared, since most edits change neither the labels nor the misspellings."""
    return SpellingIndex(names)
