"""Word segmentation that follows a treebank: French `du` is two words, and a Vietnamese word has several tokens."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from zamler.formats.annotated.dependencies import DependencyTree
from zamler.text.folding import fold

_MIN_CLITIC_FREQUENCY = 5
_MAX_PHRASE_LENGTH = 4


@dataclass(frozen=True)
class Segmenter:
    """Segmentation rules, all folded and in lower case. The field names are stored in parser models."""

    contractions: dict[str, list[str]]
    proclitics: list[str]  # l'
    enclitics: list[str]  # n't, -il
    phrases: list[str]

    @classmethod
    def from_trees(cls, trees: list[DependencyTree]) -> "Segmenter":
        """Learn the contractions, the frequent clitics and the words with spaces from `trees`."""
        counts = Counter[str]()
        for word, count in Counter(word for tree in trees for word in tree.words).items():
            counts[_make_key(word)] += count
        splits = Counter(tuple(map(_make_key, (form, *parts))) for tree in trees for form, parts in tree.contractions)
        frequent = sorted((word for word in counts if counts[word] >= _MIN_CLITIC_FREQUENCY), key=len, reverse=True)
        return cls(
            {form: parts for (form, *parts), count in reversed(splits.most_common()) if count > counts[form]},
            [word for word in frequent if re.fullmatch(r"[^\W\d]+'", word)],
            [word for word in frequent if re.fullmatch(r"n?'[^\W\d]{1,2}|(-[^\W\d]+)+", word)],
            sorted(word for word in counts if " " in word),
        )

    def segment_tokens(self, tokens: list[str]) -> list[str]:
        """Split the clitics and contractions in `tokens`, and join the tokens of one word with `_`."""
        words, joined, start = [part for token in tokens for part in self._split_token(token)], [], 0
        while self.phrases and start < len(words):
            ends = range(min(start + _MAX_PHRASE_LENGTH, len(words)), start + 1, -1)
            end = next((end for end in ends if " ".join(words[start:end]).lower() in self._phrase_set), start + 1)
            joined.append("_".join(words[start:end]))
            start = end
        return joined or words

    def _split_token(self, token: str) -> list[str]:
        """Return the cached result of `_split_word` for the folded `token`."""
        if token not in self._split_cache:
            self._split_cache[token] = list(self._split_word(fold(token)))
        return self._split_cache[token]

    def _split_word(self, word: str) -> Iterator[str]:
        """Yield the proclitics of `word`, and then its stem and enclitic, or else the parts of a contraction."""
        key = word.lower()
        if prefix := next((clitic for clitic in self.proclitics if key.startswith(clitic) and key != clitic), ""):
            yield word[: len(prefix)]
            yield from self._split_word(word[len(prefix) :])
        elif suffix := next((clitic for clitic in self.enclitics if key.endswith(clitic) and key != clitic), ""):
            yield from (word[: -len(suffix)], word[-len(suffix) :])
        else:
            yield from self.contractions.get(key, [word])

    @cached_property
    def _split_cache(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _phrase_set(self) -> frozenset[str]:
        return frozenset(self.phrases)


def _make_key(word: str) -> str:
    return fold(word).lower()
