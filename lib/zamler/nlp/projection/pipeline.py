"""`zamler project`: from parallel text to a projected treebank, a tagger and a parser."""

import functools
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.formats.annotated.dependencies import UNKNOWN_HEAD, DependencyTree, format_conllu_trees
from zamler.formats.annotated.parallel import read_translation
from zamler.ml.model_files import MODEL_FILE, Model
from zamler.ml.process_group import ProcessGroup
from zamler.nlp.dependency.model_files import check_parser_outputs, save_parser_and_tagger
from zamler.nlp.dependency.training import choose_tagger_settings, train_parser_with_tagger
from zamler.nlp.projection import merging
from zamler.nlp.projection.alignment import MAX_VERSE_WORDS, align_words
from zamler.nlp.projection.merging import AlignedTree
from zamler.nlp.projection.sources import Source, parse_verses, tokenize_verses
from zamler.nlp.projection.voting import Votes, vote_by_token, vote_by_type
from zamler.nlp.tagger.examples import LABEL_DTYPE, TOP_TAG_COUNT, Examples
from zamler.nlp.tagger.training import TaggerTrainingConfig, train_shard
from zamler.settings import Settings
from zamler.text.folding import fold
from zamler.text.tags import UPOS_TAGS
from zamler.util import files
from zamler.util.arrays import flatten_lists, split_into_batches
from zamler.util.decoding import read_text
from zamler.util.outputs import check_file_output, open_output, read_prefix

log = logging.getLogger(__name__)
MAX_VERSES = 500_000
TREEBANK_FILE = "projected.conllu"

MapFunction = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]  # `map`, or a distributed equivalent


class AlignedCorpus(NamedTuple):
    """The target's tokenised verses by name, and each source's trees and alignments for the verses that it has."""

    verses: dict[str, list[str]]
    sources: list[dict[str, AlignedTree]]


def run_projection(
    target_path: str,
    source_arguments: Sequence[Sequence[str]],
    exclude_path: str | None,
    output_directory: str,
    settings: Settings,
    map_function: MapFunction = map,
    overwrite: bool = False,
) -> str:
    """Check the outputs, run `align_corpus` and `train_projected_models`, and return a summary for the log."""
    output_directory = files.make_absolute(output_directory)
    check_parser_outputs(output_directory, overwrite)
    check_file_output(f"{output_directory}/{TREEBANK_FILE}", "project", overwrite, _is_projected_treebank)
    parser_directory = f"{output_directory}/sources"
    corpus = align_corpus(target_path, source_arguments, exclude_path, parser_directory, settings, map_function)
    return train_projected_models(corpus, output_directory, settings, map_function)


def _is_projected_treebank(location: str) -> bool:
    """Return whether `run_projection` wrote the file at `location`: it has confidences, and a parser next to it."""
    parser_location = f"{location.rpartition('/')[0]}/parser/{MODEL_FILE}"
    return b"\tArcConfidence=" in read_prefix(location, 1 << 16) and files.exists(parser_location)


def align_corpus(
    target_path: str,
    source_arguments: Sequence[Sequence[str]],
    exclude_path: str | None,
    parser_directory: str,
    settings: Settings,
    map_function: MapFunction = map,
) -> AlignedCorpus:
    """Parse each source's verses, and align them with those of `target_path` that `exclude_path` does not list.

    `source_arguments` has the paths of each `--source`. Source parsers that must be trained are cached in
    `parser_directory`. All input is validated before the first of them is trained.
    """
    target = read_translation(target_path)
    exclude_lines = map(str.strip, read_text(exclude_path).split("\n") if exclude_path else ())
    excluded = {name for line in exclude_lines for name in ([line] if line in target.verses else line.split())}
    if len(target.verses) > MAX_VERSES:
        raise ZamlerError(f"{target_path} has {len(target.verses):,} verses; the limit is {MAX_VERSES:,}, so split it")
    sources = [Source.read(paths, target_path, target) for paths in source_arguments]
    words = dict(zip(target.verses, tokenize_verses(list(target.verses.values()), settings), strict=True))
    verses = {name: verse for name, verse in words.items() if name not in excluded and len(verse) <= MAX_VERSE_WORDS}
    excluded_count = len(excluded & words.keys())
    long_count = len(words) - len(verses) - excluded_count
    log.info("project: %d verses, %d excluded and %d too long", len(verses), excluded_count, long_count)
    if exclude_path and not excluded_count:
        raise ZamlerError(f"{exclude_path} names none of the verses of {target_path}")
    shared_names = [[name for name in verses if name in source.verses] for source in sources]
    for source, names in zip(sources, shared_names, strict=True):
        counts = len(names), len(verses) - len(names), len(source.verses.keys() - words.keys())
        log.info("project: %s shares %d verses; skipped %d that it lacks and %d that only it has", source.name, *counts)
        if not names:
            raise ZamlerError(f"{source.name} and {target_path} have no verse in common")
    shards, source_indices = [], []
    for source_index, (source, names) in enumerate(zip(sources, shared_names, strict=True)):
        parser = source.get_parser(parser_directory, settings)
        for shard_names in _split_evenly(names, settings.project.verses_a_task):
            shards.append((parser, {name: (source.verses[name], verses[name]) for name in shard_names}))
            source_indices.append(source_index)
    aligned: list[dict[str, AlignedTree]] = [{} for _ in sources]
    aligned_shards = map_function(functools.partial(_parse_and_align, settings), shards)
    for source_index, aligned_shard in zip(source_indices, aligned_shards, strict=True):
        aligned[source_index] |= aligned_shard
    return AlignedCorpus({name: verses[name] for name in verses if any(name in trees for trees in aligned)}, aligned)


def train_projected_models(
    corpus: AlignedCorpus, output_directory: str, settings: Settings, map_function: MapFunction = map
) -> str:
    """Project tags and trees onto `corpus`, and train a tagger and a parser on the confident ones.

    Write the treebank and both models to `output_directory`, and return a summary for the log.
    """
    project_settings, method = settings.project, settings.project.method
    words, offsets = flatten_lists(pa.array(corpus.verses.values(), pa.list_(pa.string())))
    starts = dict(zip(corpus.verses, offsets.tolist(), strict=False))
    votes = [Votes.from_alignments((starts[name], *source[name]) for name in source) for source in corpus.sources]
    probabilities = (vote_by_type if method == "thesis" else vote_by_token)(words, votes)
    confidences = probabilities.max(axis=1)
    tags = np.array(UPOS_TAGS)[np.where(confidences > 0, probabilities.argmax(axis=1), UPOS_TAGS.index("X"))]
    verses = []
    for (name, verse_words), (start, end) in zip(corpus.verses.items(), pairwise(offsets), strict=True):
        verse = DependencyTree(name, verse_words, tags[start:end].tolist(), [], [], confidences[start:end].tolist())
        verses.append((verse, [source.get(name) for source in corpus.sources]))
    shards = _split_evenly(verses, project_settings.verses_a_task // 4 + 1)
    trees = [tree for shard in map_function(functools.partial(_project_trees, method), shards) for tree in shard]
    confident_trees = [_drop_uncertain_heads(tree, project_settings.least_arc_confidence) for tree in trees]
    arc_count = sum(head != UNKNOWN_HEAD for tree in confident_trees for head in tree.heads)
    is_confident = confidences >= max(project_settings.least_tag_confidence, 1e-9)
    if not arc_count or not is_confident.any():
        raise ZamlerError("no projected tag or head is confident enough to train on; check that the texts are parallel")
    with open_output(f"{output_directory}/{TREEBANK_FILE}", "project") as file:
        for sentences in split_into_batches(format_conllu_trees(trees), 1_000):
            file.write("".join(sentences).encode())

    log.info("project: training the tagger and the parser")
    tagger = _train_tagger(words, offsets, probabilities * is_confident[:, None], settings)
    save_parser_and_tagger(train_parser_with_tagger(tagger, confident_trees, settings.parse), output_directory)
    return (
        f"{len(trees):,} verses and {len(words):,} words, of which {is_confident.mean():.0%} have a confident tag "
        f"and {arc_count / len(words):.0%} a confident head; "
        f"the treebank, the tagger and the parser are in {output_directory}"
    )


def _split_evenly(items: list[Any], max_size: int) -> list[list[Any]]:
    """Split `items` into shards of similar size, at most `max_size`. A small last shard would be aligned poorly."""
    return list(split_into_batches(items, -(-len(items) // -(-len(items) // max_size))))


def _parse_and_align(settings: Settings, shard: tuple[Model | None, dict[str, Any]]) -> dict[str, AlignedTree]:
    """Process a `shard` of (parser, {name: (source, target words)}). Without a parser, the sources are trees."""
    parser, verses = shard
    sources, targets = zip(*verses.values(), strict=True)
    trees = parse_verses(sources, parser, settings) if parser else sources
    return dict(zip(verses, zip(trees, align_words([tree.words for tree in trees], targets), strict=True), strict=True))


def _project_trees(method: str, verses: list[tuple[DependencyTree, list[AlignedTree | None]]]) -> list[DependencyTree]:
    """Project trees onto `verses`. Each has one entry per source, which is None if the source lacks the verse."""
    if method == "thesis":
        return [merging.project_single_source(verse, sources[0]) for verse, sources in verses if sources[0]]
    priors = merging.estimate_relation_priors(source[0] for _, sources in verses for source in sources if source)
    return [merging.merge_projections(verse, list(filter(None, sources)), priors) for verse, sources in verses]


def _drop_uncertain_heads(tree: DependencyTree, min_confidence: float) -> DependencyTree:
    """Return `tree` with `UNKNOWN_HEAD` for each head whose confidence is 0 or below `min_confidence`."""
    pairs, threshold = zip(tree.heads, tree.arc_confidences or (), strict=True), max(min_confidence, 1e-9)
    return replace(tree, heads=[head if confidence >= threshold else UNKNOWN_HEAD for head, confidence in pairs])


def _train_tagger(words: pa.Array, offsets: np.ndarray, probabilities: np.ndarray, settings: Settings) -> Model:
    """Train a small tagger on the most probable tags in `probabilities` [token, tag]."""
    labels = np.zeros(len(words), LABEL_DTYPE)
    labels["tags"] = np.argsort(-probabilities, axis=1)[:, :TOP_TAG_COUNT]
    labels["probabilities"] = np.take_along_axis(probabilities, labels["tags"], axis=1)
    examples = Examples.from_soft_labels(words, offsets, labels)
    vocabulary = sorted(set(map(fold, words.unique().to_pylist())))
    tagger_settings = choose_tagger_settings(len(words), settings.parse.seed)
    config = TaggerTrainingConfig(UPOS_TAGS, vocabulary, len(examples), tagger_settings)
    return train_shard(examples, config, ProcessGroup.create_local())
