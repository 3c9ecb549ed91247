"""Train the bundled scorer of spelling variants, on a lake's candidate pairs with labels from heuristic rules."""

import argparse
import re
from pathlib import Path

import numpy as np

from zamler.lake.backend import open_reader
from zamler.lake.tables import TOKENIZED
from zamler.lake.variants import read_folded_vocabulary
from zamler.lake.vectors import read_vectors
from zamler.ml.model_files import Model
from zamler.nlp.variants.analysis import make_similarity_function
from zamler.nlp.variants.candidates import find_candidates
from zamler.nlp.variants.corpus import EncodedCorpus
from zamler.nlp.variants.spellings import MODEL_TYPE, SpellingFeatures, run_network
from zamler.nlp.variants.statistics import CandidatePairs, VariantStatistics
from zamler.nlp.variants.word_index import WordIndex
from zamler.settings import Settings
from zamler.text.folding import fold

WORD_LISTS = ("finkel-pos/FinkelGlossUnambiguous.tsv", "unimorph/yid.tsv", "isof/pairs.tsv")
# Over folded words. Two spellings of a word come out the same, and so do a few different words.
_CANONICALIZATION_RULES = {
    **{"['\"-]": "", "^פער(?=...)": "פאר", "^בע(?=...)": "בא", "^אב(?=...)": "אפ", "עה(?=[נט]|$)": "יי"},
    **{"(?<=.[אעיוט])ה(?=[רלמנט]|ע[נרט]|$)|(?<=^[אט])ה": "", "(?<=..)יג": "יק", "ליכ": "לעכ", "וואו": "ווו"},
    **{"(?<=[^י\n])יע(?=[רלבדפג])": "י", "([^וי\n])\\1": "\\1", "(?<=[^אעיו\n])[עי](?=[נל])": "", "(?<=י)א$": ""},
    **{"^איד": "ייד", "(?<=[ויע])אי": "י", "נדז": "נז", "נטש": "נש", "נטל": "נדל"},
}
_OLD_SPELLING = "ה|וואו|יע|יא$|נז"
_CONSONANTS = str.maketrans("גבדשצתזח", "קפטססססכ", "אעיוה'\"-")
_SAME, _DIFFERENT, _UNSURE = 1, 0, -1
_BOOK_STEPS = (1, 5)  # all, and then every fifth, as when most of a library is not in the sample


class RuleLabeler:
    """Labels pairs of `words` as the same word, different words or unsure, using rules and the `standard` word list."""

    def __init__(self, words: list[str], standard: set[str]) -> None:
        keys = _canonicalize(words)
        self._keys, self._consonants, self._edges, self._ends = (
            np.unique(values, return_inverse=True)[1]
            for values in (
                keys,
                [re.sub(r"(.)\1", r"\1", word.translate(_CONSONANTS)) for word in words],
                [word[:1] + word[-2:] for word in words],
                [word.endswith("ע") for word in words],
            )
        )
        self._is_standard, self._is_known = np.isin(words, list(standard)), np.isin(keys, _canonicalize(list(standard)))
        self._is_old = np.array([bool(re.search(_OLD_SPELLING, word)) for word in words])
        self._lengths = np.array(list(map(len, words)))

    def label_pairs(self, pairs: CandidatePairs) -> np.ndarray:
        variant, word, length = pairs.variant, pairs.word, self._lengths[pairs.word]
        same_key, same_consonants, same_edges, same_end = (
            values[variant] == values[word] for values in (self._keys, self._consonants, self._edges, self._ends)
        )
        standards = self._is_standard[variant].astype(int) + self._is_standard[word]
        is_same = (
            same_key & (standards < 2) & ((standards == 1) | (length >= 6)) & ((length >= 4) | self._is_old[variant])
        )
        differs = ~same_consonants | (self._is_known[variant] & self._is_known[word]) | ~same_end
        may_be_dialect = same_consonants & same_edges & (length >= 5)
        return np.select([is_same, differs & ~same_key & ~may_be_dialect], [_SAME, _DIFFERENT], _UNSURE)


def _canonicalize(words: list[str]) -> list[str]:
    text = "\n".join(words)
    for pattern, replacement in _CANONICALIZATION_RULES.items():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text.split("\n")


def fit_network(name: str, features: np.ndarray, labels: np.ndarray, frequencies: np.ndarray) -> dict[str, np.ndarray]:
    """Train a one-hidden-layer classifier and return its weights, with keys prefixed by `name`.

    Frequent words have more weight, as they do in a search.
    """
    from sklearn.neural_network import MLPClassifier

    sampling_rates = np.where((labels == _SAME) | (frequencies >= 20), 1, 0.1)
    keep_mask = (labels != _UNSURE) & (np.random.default_rng(0).random(len(labels)) < sampling_rates)
    weights = np.sqrt(frequencies.clip(max=2_000)) / sampling_rates * np.where(labels == _SAME, 3, 1)
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    trained = MLPClassifier((48,), alpha=0.01, batch_size=500, learning_rate_init=0.003, max_iter=30, random_state=0)
    trained.fit((features[keep_mask] - mean) / deviation, labels[keep_mask], sample_weight=weights[keep_mask])
    (hidden, output), (hidden_bias, output_bias) = trained.coefs_, trained.intercepts_
    hidden = hidden / deviation[:, None]
    parts = {
        "hidden": hidden,
        "hidden_bias": hidden_bias - mean @ hidden,
        "output": output[:, 0],
        "output_bias": output_bias,
    }
    return {f"{name}.{part}": np.ascontiguousarray(values, np.float32) for part, values in parts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipes.variant_scorer", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that holds lexicons/")
    parser.add_argument("--lake", required=True, help="one with vectors, and no standard side of the pairs")
    parser.add_argument("--out", required=True)
    arguments = parser.parse_args()
    reader = open_reader(arguments.lake, Settings())
    vocabulary = read_folded_vocabulary(reader)
    lexicon = WordIndex(vocabulary).lexicon
    listed = "".join((arguments.data / "lexicons" / name).read_text("utf-8") for name in WORD_LISTS)
    labeler = RuleLabeler(vocabulary["folded"].to_pylist(), set(re.findall("[א-ת'\"-]+", fold(listed))))
    candidates, cosines = find_candidates(lexicon), make_similarity_function(lexicon, read_vectors(reader, "glove")[0])

    def build_statistics(book_step: int) -> VariantStatistics:
        sample = f"{reader.get_relation(TOKENIZED)} WHERE hash(doc_id) % {book_step} = 0"
        query = f"SELECT doc_id, words FROM {sample} ORDER BY doc_id, sentence_id"
        corpus = EncodedCorpus.from_sentences(reader.stream_query(query).read_all(), lexicon)
        return VariantStatistics(lexicon, candidates, corpus)

    samples = [
        (SpellingFeatures(item, cosines), item.build_pairs(np.arange(len(candidates))))
        for item in map(build_statistics, _BOOK_STEPS)
    ]
    labels = np.concatenate([labeler.label_pairs(pairs) for _, pairs in samples])
    frequencies = np.concatenate([lexicon.frequencies[pairs.variant] for _, pairs in samples])
    first = fit_network(
        "first",
        np.concatenate([extractor.compute_first_stage(pairs) for extractor, pairs in samples]),
        labels,
        frequencies,
    )
    second_features = [
        extractor.make_second_stage(lambda item: run_network(first, "first", item))(pairs)
        for extractor, pairs in samples
    ]
    Model.build(MODEL_TYPE, first | fit_network("second", np.concatenate(second_features), labels, frequencies)).save(
        arguments.out
    )


if __name__ == "__main__":
    main()
