"""Normalisation of plain text, which leaves everything but the words unchanged."""

from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from zamler.nlp.normalizer.casing import canonicalize_words, restore_style
from zamler.nlp.normalizer.runtime import Normalizer
from zamler.text.characters import APOSTROPHES, GERSHAYIM, HYPHENS
from zamler.util import arrays
from zamler.util.arrays import compute_offsets, concatenate_ranges, to_arrow, to_arrow_strings, to_list_array, to_numpy

_LETTERS = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\p{Cf}]*+"
_JOINER = rf"[{APOSTROPHES}{HYPHENS}]|(?<=[\u05b0-\u05f2])[{GERSHAYIM}]|[{HYPHENS}]\n"
_WORD_OR_CHARACTER = regex.compile(rf"{_LETTERS}(?:(?:{_JOINER}){_LETTERS})*+|(?s:.)")
_SENTENCE_TERMINATORS = ".!?"


def normalize_text(text: str, normalizer: Normalizer) -> str:
    """Replace each word of `text` with its standard form. A word hyphenated across a line break is left unchanged."""
    chunks = pc.dictionary_encode(pc.split_pattern(to_arrow_strings([text]), " ").flatten())
    segments_by_chunk = [_WORD_OR_CHARACTER.findall(chunk + " ") for chunk in chunks.dictionary.to_pylist()]
    encoded = pc.dictionary_encode(to_arrow_strings(chain.from_iterable(segments_by_chunk)))
    sizes, chunk_ids = np.array([len(segments) for segments in segments_by_chunk]), to_numpy(chunks.indices)
    segments = to_numpy(encoded.indices)[concatenate_ranges(compute_offsets(sizes)[chunk_ids], sizes[chunk_ids])][:-1]
    vocabulary = encoded.dictionary

    is_token = ~arrays.has_pattern(vocabulary, r"[\s\pZ]")[segments]
    tokens = segments[is_token]
    is_sentence_start = np.roll(arrays.is_in(vocabulary, _SENTENCE_TERMINATORS)[tokens], 1)
    is_sentence_start[:1] = True
    forms = normalizer.normalize_words(vocabulary.take(to_arrow(tokens)), arrays.compute_run_offsets(is_sentence_start))
    segments[is_token] = len(vocabulary) + to_numpy(forms.indices)
    output = pa.concat_arrays([vocabulary, forms.dictionary]).take(to_arrow(segments))
    return pc.binary_join(to_list_array(output, np.array([0, len(output)])), to_arrow_strings([""])[0])[0].as_py()


def format_candidates(lines: str, normalizer: Normalizer, candidate_count: int) -> str:
    """Return a line `word<TAB>form<TAB>log probability` for each of the best `candidate_count` forms of each word.

    `lines` has one word on each line.
    """
    words = [word for line in lines.split("\n") if (word := line.strip())]
    keys = canonicalize_words(to_arrow_strings(words))
    candidates = normalizer.propose_candidates(keys).to_lists()
    return "".join(
        f"{word}\t{word if form == key else restore_style(form, word)}\t{score:.2f}\n"
        for word, key, scored_forms in zip(words, keys.to_pylist(), candidates, strict=True)
        for form, score in scored_forms[:candidate_count]
    )
