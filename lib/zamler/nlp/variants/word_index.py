"""Conversion between word ids and the tables that users read and write."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.annotated.reviews import ACCEPTED, OCR_ERROR, SPELLING, Review
from zamler.nlp.variants.edits import END, find_pair_edits
from zamler.nlp.variants.groups import Decisions, Links
from zamler.nlp.variants.lexicon import Lexicon
from zamler.text.folding import fold
from zamler.util.arrays import combine_chunks, map_lines, to_arrow_strings, to_numpy

_KINDS = (SPELLING, OCR_ERROR)


class WordIndex:
    """Ids for the library's words, followed by ids for the words that occur only in the user's reviews."""

    def __init__(self, vocabulary: pa.Table, reviews: Iterable[Review] = ()) -> None:
        """`vocabulary` has the columns `folded`, `word` and `frequency`, and is sorted by descending frequency."""
        self.lexicon = Lexicon.from_words(combine_chunks(vocabulary["folded"]), to_numpy(vocabulary["frequency"]))
        self._reviews = list(reviews)
        reviewed_words = to_arrow_strings(word for review in self._reviews for word in (review.variant, review.word))
        ids = self.lexicon.find_ids(reviewed_words)
        unknown_words = reviewed_words.filter(pa.array(ids < 0))
        new_folded = pc.dictionary_encode(map_lines(fold, unknown_words))
        new_words = unknown_words.take(np.unique(to_numpy(new_folded.indices), return_index=True)[1])
        ids[ids < 0] = len(vocabulary) + to_numpy(new_folded.indices)
        self._reviewed_pairs = ids.reshape(-1, 2)
        self.printed_forms = pa.concat_arrays([combine_chunks(vocabulary["word"]), new_words])
        self._frequencies = np.append(to_numpy(vocabulary["frequency"]), np.zeros(len(new_words), np.int64))

    def resolve_decisions(self) -> Decisions:
        """Convert the reviews to word ids. A variant that was accepted under two words merges their groups."""
        parents: dict[int, tuple[int, bool]] = {}

        def find_root(word: int) -> int:
            while word in parents:
                word = parents[word][0]
            return word

        is_accepted = np.array([review.decision == ACCEPTED for review in self._reviews], bool)
        for index in np.flatnonzero(is_accepted):
            variant, word = self._reviewed_pairs[index].tolist()
            if find_root(variant) != find_root(word):
                parents[find_root(variant)] = word, self._reviews[index].kind == OCR_ERROR and variant not in parents
        variants, words, errors = np.array([(key, *value) for key, value in parents.items()], int).reshape(-1, 3).T
        return Decisions(Links(variants, words, np.ones(len(words)), errors > 0), self._reviewed_pairs[~is_accepted])

    def build_error_links(self, score_totals: pa.Table) -> Links:
        """Link each word to each suggested correction, scored by the fraction of its tokens with that error.

        `score_totals` has the columns `word`, `suggestion` and `total`, the sum of the tokens' scores.
        """
        variants, words = (self.lexicon.find_ids(combine_chunks(score_totals[name])) for name in ("word", "suggestion"))
        totals = to_numpy(score_totals["total"])[words >= 0]  # omits words that occur only in reviews
        pairs, pair_ids = np.unique((variants.astype(np.int64) << 32 | words)[words >= 0], return_inverse=True)
        variants, words = np.divmod(pairs, 1 << 32)
        fractions = np.bincount(pair_ids, totals, len(pairs)) / self._frequencies[variants]
        return Links(variants, words, fractions.clip(max=1), np.ones(len(pairs), bool))

    def build_variants_table(self, grouped: Links) -> pa.Table:
        """Return the rows of the `variants` table for the `grouped` links."""
        words, variants = self.printed_forms.take(grouped.word), self.printed_forms.take(grouped.variant)
        columns = {
            "word": words,
            "variant": variants,
            "score": grouped.score.astype(float).round(3),
            "kind": pa.array(_KINDS).take(grouped.is_error.astype(int)),
            "frequency": self._frequencies[grouped.variant],
            "folded_word": map_lines(fold, words),
            "folded_variant": map_lines(fold, variants),
        }
        return pa.table(columns).sort_by([("folded_word", "ascending"), ("folded_variant", "ascending")])

    def build_confusions_table(self, grouped: Links) -> pa.Table:
        """Return the rows of the `confusions` table, which counts the edits from heads to their variants."""
        links = grouped.select_rows(np.maximum(grouped.word, grouped.variant) < len(self.lexicon.frequencies))
        edits = find_pair_edits(self.lexicon, links.word, links.variant)
        link_indices, edit_bytes = np.nonzero(edits)[0], edits[edits != 0].astype("<i8").view(np.uint8).reshape(-1, 8)
        columns = {
            "letters": self.lexicon.decode_letters(edit_bytes[:, 2:4]),
            "printed_as": self.lexicon.decode_letters(edit_bytes[:, :2]),
            "is_final": edit_bytes[:, 4] == END,
            "kind": pa.array(_KINDS).take(links.is_error[link_indices].astype(int)),
        }
        tokens = pa.table(columns | {"tokens": self._frequencies[links.variant[link_indices]]})
        summed = tokens.group_by(list(columns)).aggregate([("tokens", "count"), ("tokens", "sum")])
        return summed.select([*columns, "tokens_count", "tokens_sum"]).rename_columns([*columns, "words", "tokens"])
