"""The driver's analysis of a library, from its vocabulary and a sample of its books."""

import numpy as np
import pyarrow as pa

from zamler.ml.model_files import VARIANTS_MODEL, Model
from zamler.nlp.embeddings.vectors import WordVectors
from zamler.nlp.variants.candidates import find_candidates
from zamler.nlp.variants.corpus import EncodedCorpus
from zamler.nlp.variants.groups import MIN_SCORE, Decisions, Links
from zamler.nlp.variants.lexicon import Lexicon
from zamler.nlp.variants.ocr_errors import OcrErrorModel, train_error_model
from zamler.nlp.variants.spellings import SimilarityFunction, SpellingFeatures, make_spelling_scorer
from zamler.nlp.variants.statistics import VariantStatistics

_MAX_RARE_FREQUENCY = 1e-6  # relative frequency; a more frequent word is not considered to have two errors
_MIN_CONVENTION_SCORE = 0.8
_MAX_CONVENTION_MIXING = 0.55
_PAIRS_PER_BATCH = 20_000


def analyze_library(
    lexicon: Lexicon, sample: pa.Table, vectors: WordVectors, decisions: Decisions
) -> tuple[Links, OcrErrorModel]:
    """Return the best spelling link of each variant, and the OCR error model, learned from the sentences `sample`.

    Neither uses a pair that `decisions` refuse.
    """
    corpus = EncodedCorpus.from_sentences(sample, lexicon)
    statistics = VariantStatistics(lexicon, find_candidates(lexicon), corpus)
    features = SpellingFeatures(statistics, make_similarity_function(lexicon, vectors))
    score_pairs = make_spelling_scorer(features, Model.load(VARIANTS_MODEL))
    is_rare = lexicon.frequencies <= max(5, _MAX_RARE_FREQUENCY * lexicon.frequencies.sum())
    spellings, error_candidates = [], np.full_like(statistics.candidates, -1)
    spelling_heads = np.full(len(error_candidates), -1, np.int32)
    for pairs in statistics.iterate_pairs():
        is_allowed = decisions.is_allowed(pairs.variant, pairs.word)
        links = Links(pairs.variant, pairs.word, score_pairs(pairs) * is_allowed, np.zeros(len(is_allowed), bool))
        spellings.append(links.select_rows(links.score >= MIN_SCORE).select_best())
        is_unmixed = features.compute_edit_mixing(pairs) < _MAX_CONVENTION_MIXING
        conventions = links.select_rows((links.score >= _MIN_CONVENTION_SCORE) & is_unmixed).select_best()
        spelling_heads[conventions.variant] = conventions.word
        keep_mask = is_allowed & (is_rare[pairs.variant] | (pairs.edits[:, 1] == 0))
        error_candidates[pairs.variant[keep_mask], pairs.rank[keep_mask]] = pairs.word[keep_mask]
    return Links.from_parts(*spellings), train_error_model(statistics, error_candidates, spelling_heads, corpus)


def make_similarity_function(lexicon: Lexicon, vectors: WordVectors) -> SimilarityFunction:
    """Return a function that gives the cosine similarity of two arrays of word ids, or 0 where a word has no vector.

    A word has the vector of its most frequent printed form.
    """
    rows = np.full(len(lexicon.frequencies) + 1, -1)
    rows[lexicon.find_ids(vectors.words)[::-1]] = np.arange(len(vectors.words))[::-1]
    norms = np.sqrt(np.einsum("ij,ij->i", vectors.matrix, vectors.matrix)).clip(1e-12)

    def compute_cosines(words: np.ndarray, other_words: np.ndarray) -> np.ndarray:
        similarities, with_vectors = np.zeros(len(words)), np.flatnonzero((rows[words] >= 0) & (rows[other_words] >= 0))
        for batch in np.array_split(with_vectors, len(with_vectors) // _PAIRS_PER_BATCH + 1):
            left, right = rows[words[batch]], rows[other_words[batch]]
            products = np.einsum("ij,ij->i", vectors.matrix[left], vectors.matrix[right])
            similarities[batch] = products / norms[left] / norms[right]
        return similarities

    return compute_cosines
