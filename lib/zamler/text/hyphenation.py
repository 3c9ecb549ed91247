"""Join the halves of a word that is broken at the end of a line. A compound keeps its hyphen.

Word counts come from the same book only, so that a book's tokens do not depend on the other books in its batch.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text import characters
from zamler.text.cleaning import clean_text
from zamler.text.folding import fold
from zamler.text.language import TokenizerRules
from zamler.text.word_counts import WordCounter
from zamler.util import arrays

_OPENING_QUOTE = rf"\p{{Cf}}*(?:,,|[{characters.DOUBLE_QUOTES}{characters.SINGLE_QUOTES}]{{1,2}})\p{{Cf}}*"
_ENDS_BROKEN = rf"[\pL\pM\pN][\p{{Cf}}]*[{characters.HYPHENS}{characters.SOFT_HYPHEN}][\p{{Cf}}\pZ]*$"
_STARTS_WORD = r"^[\p{Cf}\pZ]*[\pL\pN]"
_NOT_IN_WORD = r"""[^\pL\pN_'"-]"""


def join_broken_words(
    chunks: pa.DictionaryArray,
    line_offsets: np.ndarray,
    continuation_lines: np.ndarray,
    line_books: np.ndarray,
    counter: WordCounter,
    rules: TokenizerRules,
) -> pa.DictionaryArray:
    """Return `chunks` with each broken word in the position of its first half, and "" in that of its second.

    `chunks` are the strings between spaces, `line_offsets` delimits each line's chunks, and `line_books` has each
    line's book index. Only the lines whose indices are in `continuation_lines` can complete a broken word.
    The word counts of `counter` and the language's `rules` decide which words keep their hyphen.
    """
    types, ids = chunks.dictionary, arrays.to_numpy(chunks.indices)
    lines = continuation_lines[arrays.has_pattern(types.take(ids[line_offsets[continuation_lines] - 1]), _ENDS_BROKEN)]
    if len(lines) == 0:
        return chunks
    ends, starts = line_offsets[lines] - 1, line_offsets[lines]
    is_repeated = _has_repeated_quote(chunks, line_offsets, lines)
    is_detached = is_repeated & arrays.has_pattern(types.take(ids[starts]), f"^{_OPENING_QUOTE}$")
    starts = starts + (is_detached & (starts + 1 < line_offsets[lines + 1]))
    tails = types.take(ids[starts])
    tails = pc.if_else(arrays.to_arrow(is_repeated), pc.replace_substring_regex(tails, f"^{_OPENING_QUOTE}", ""), tails)
    is_continued = arrays.has_pattern(tails, _STARTS_WORD)
    lines, ends, starts = lines[is_continued], ends[is_continued], starts[is_continued]
    if len(ends) == 0:
        return chunks

    tails = pc.utf8_ltrim_whitespace(arrays.map_lines(clean_text, tails.filter(arrays.to_arrow(is_continued))))
    is_previous_tail = ends == np.roll(starts, 1)  # such a head has already lost its repeated quotation mark
    previous_tails = pa.concat_arrays([tails[-1:], tails[:-1]])
    last_chunks = arrays.map_lines(clean_text, types.take(ids[ends]))
    heads = pc.utf8_trim_whitespace(pc.if_else(arrays.to_arrow(is_previous_tail), previous_tails, last_chunks))
    # `heads` and `tails` are the printed halves, and `lefts` and `rights` the folded words in them.
    lefts, rights = _extract_word(heads, f"^.*{_NOT_IN_WORD}"), _extract_word(tails, f"{_NOT_IN_WORD}.*")
    forms = [pc.binary_join_element_wise(lefts, rights, separator) for separator in ("", "-")]
    chunk_books = np.repeat(line_books, np.diff(line_offsets))
    chunk_books[ends] = chunk_books[starts] = -1  # the broken halves themselves are not counted
    queries = pa.concat_arrays([*forms, lefts, rights])
    counts = counter.count_words(queries, np.tile(line_books[lines], 4), chunks, chunk_books)
    solid_counts, hyphen_counts, *half_counts = counts.reshape(4, -1)

    stems = pc.utf8_slice_codeunits(heads, 0, -1)
    has_hyphen = arrays.is_in(pc.utf8_slice_codeunits(heads, -1), characters.HYPHENS)
    last_letters = pc.utf8_slice_codeunits(pc.utf8_rtrim(stems, characters.POINTS), -1)
    can_end_word = ~arrays.is_in(last_letters, characters.NEVER_FINAL)
    min_lengths = np.minimum(arrays.to_numpy(pc.utf8_length(lefts)), arrays.to_numpy(pc.utf8_length(rights)))
    are_words = (np.all(half_counts, axis=0) & (min_lengths >= 3)) | rules.match_compounds(lefts, rights)
    is_likely_compound = (
        arrays.has_pattern(last_letters, rf"[\p{{Nd}}{''.join(characters.FINAL_LETTERS)}]")
        | arrays.has_pattern(tails, r"^[\p{Nd}\p{Lu}]")
        | arrays.is_in(forms[1], rules.get_compounds())
        | (are_words & can_end_word & ~arrays.is_in(lefts, rules.prefixes))
    )
    is_compound = np.where(solid_counts == hyphen_counts, is_likely_compound, hyphen_counts > solid_counts)
    is_suspended = has_hyphen & can_end_word & arrays.is_in(rights, rules.conjunctions)
    joined = np.flatnonzero(~is_suspended | (solid_counts + hyphen_counts > 0))
    heads = pc.if_else(pa.array(has_hyphen & ~is_compound), stems, heads)
    return _replace_halves(chunks, ends[joined], starts[joined], heads.take(joined), tails.take(joined))


def _extract_word(chunks: pa.Array, context_pattern: str) -> pa.Array:
    """Return the folded word that remains of each of `chunks` once `context_pattern` and quotes are removed."""
    return pc.utf8_trim(pc.replace_substring_regex(arrays.map_lines(fold, chunks), context_pattern, ""), "'\"-")


def _has_repeated_quote(chunks: pa.DictionaryArray, line_offsets: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Return whether each of `lines` starts with a quotation mark that continues a quotation from the line before.

    Older print repeats the opening mark on every line of a quotation.
    """
    types, ids = chunks.dictionary, arrays.to_numpy(chunks.indices)
    is_repeated = arrays.has_pattern(types.take(ids[line_offsets[lines]]), f"^{_OPENING_QUOTE}").copy()
    previous_lines = lines[is_repeated] - 1
    chunk_counts = line_offsets[previous_lines + 1] - line_offsets[previous_lines]
    previous_chunks = types.take(ids[arrays.concatenate_ranges(line_offsets[previous_lines], chunk_counts)])
    is_opening = arrays.has_pattern(previous_chunks, rf"^[^\pL\pN]*{_OPENING_QUOTE}")
    is_repeated[is_repeated] = np.diff(arrays.compute_offsets(is_opening)[arrays.compute_offsets(chunk_counts)]) > 0
    return is_repeated


def _replace_halves(
    chunks: pa.DictionaryArray, ends: np.ndarray, starts: np.ndarray, heads: pa.Array, tails: pa.Array
) -> pa.DictionaryArray:
    """Replace the chunks at `ends` with the joined `heads` and `tails`, and the chunks at `starts` with "".

    A line of one chunk can be both a second half and a first half, so a word is one or more heads and one tail.
    """
    offsets = arrays.compute_run_offsets(ends != np.append(-1, starts[:-1]))
    last_tails = tails.take(offsets[1:] - 1)
    words = pc.binary_join_element_wise(pc.binary_join(arrays.to_list_array(heads, offsets), ""), last_tails, "")
    ids, type_count = arrays.to_numpy(chunks.indices).copy(), len(chunks.dictionary)
    ids[ends + 1] = ids[starts] = type_count  # they differ where a repeated quotation mark is a chunk of its own
    ids[ends[offsets[:-1]]] = type_count + 1 + np.arange(len(words))
    return pa.DictionaryArray.from_arrays(ids, pa.concat_arrays([chunks.dictionary, pa.array([""]), words]))
