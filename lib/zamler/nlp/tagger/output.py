"""Output formats for tagged sentences. Each formatter joins whole columns, and returns one string per sentence."""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.conllu import format_sentences
from zamler.text.languages import detect_tagset
from zamler.util.arrays import map_distinct, to_list_array


@dataclass(frozen=True)
class TaggedSentences:
    """Per-token columns, and the offsets that delimit the sentences in them."""

    words: pa.Array
    tags: pa.DictionaryArray
    confidences: np.ndarray | None
    sentence_offsets: np.ndarray

    def join_sentences(self, tokens: pa.Array, separator: str) -> pa.Array:
        """Join `tokens`, which has one string per token, into one string per sentence."""
        return pc.binary_join(to_list_array(tokens, self.sentence_offsets), separator)

    def format_confidences(self) -> pa.Array:
        """Return each token's confidence as a string with two decimals."""
        assert self.confidences is not None
        percents = np.rint(self.confidences * 100).astype(np.int8)
        return pa.array([f"{percent / 100:.2f}" for percent in range(101)]).take(percents)


def format_tsv(tagged: TaggedSentences, sentence_offset: int) -> pa.Array:
    """Format each token as `word<TAB>tag`, with a blank line after each sentence."""
    rows = pc.binary_join_element_wise(tagged.words, tagged.tags.dictionary_decode(), "\t")
    return _concatenate_strings(tagged.join_sentences(rows, "\n"), "\n\n")


def format_numbered_conllu(tagged: TaggedSentences, sentence_offset: int) -> pa.Array:
    """Format `tagged` as CoNLL-U, numbering the sentences from `sentence_offset` + 1."""
    sentence_numbers = sentence_offset + np.arange(1, len(tagged.sentence_offsets))
    return format_tagged_conllu(tagged, pa.array(sentence_numbers).cast(pa.string()))


def format_tagged_conllu(tagged: TaggedSentences, sentence_ids: pa.Array, misc: pa.Array | None = None) -> pa.Array:
    """Format `tagged` as CoNLL-U without heads. The MISC column has `misc`, or else the confidences."""
    misc = _concatenate_strings("Confidence=", tagged.format_confidences()) if misc is None else misc
    upos = map_distinct(detect_tagset(tagged.tags.dictionary.to_pylist()).to_upos, tagged.tags)
    sentence_ids, xpos = pc.replace_substring_regex(sentence_ids, r"[\s\pZ\pC]", "_"), tagged.tags.dictionary_decode()
    return format_sentences(sentence_ids, tagged.sentence_offsets, form=tagged.words, upos=upos, xpos=xpos, misc=misc)


def format_json_lines(tagged: TaggedSentences, sentence_offset: int) -> pa.Array:
    """Format each sentence as a JSON object with the lists `words`, `tags` and `confidences`."""
    words, tags = (tagged.join_sentences(_quote_json(column), ", ") for column in (tagged.words, tagged.tags))
    confidences = tagged.join_sentences(tagged.format_confidences(), ", ")
    return _concatenate_strings('{"words": [', words, '], "tags": [', tags, '], "confidences": [', confidences, "]}\n")


FORMATTERS = {"tsv": format_tsv, "conllu": format_numbered_conllu, "json": format_json_lines}


def _quote_json(strings: pa.Array) -> pa.Array:
    return map_distinct(lambda string: json.dumps(string, ensure_ascii=False), strings)


def _concatenate_strings(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
