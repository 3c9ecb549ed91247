"""Decoding of one tree per verse from the arcs that its sources project."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from zamler.formats.annotated.dependencies import ROOT_HEAD, DependencyTree
from zamler.nlp.dependency.spanning_tree import find_maximum_spanning_tree
from zamler.nlp.projection.alignment import Alignment
from zamler.nlp.projection.direct import UNSPECIFIED_DEPREL, project_tree

_INDIRECT_ARC_WEIGHT = 0.6  # for an arc that results from a placeholder, or from a link that is not sure
_DISTANCE_PENALTY = 1e-3  # breaks ties in favour of short arcs
_PRIOR_VOTES = 0.1  # added to every deprel, so that one can win by its prior alone
_FUNCTION_TAGS = {"ADP", "AUX", "CCONJ", "DET", "PART", "PUNCT", "SCONJ"}
_FUNCTION_HEAD_WEIGHT = 0.5  # function words rarely have dependents in UD

RelationPriors = dict[tuple[str, str], dict[str, float]]  # P(deprel), by the tags of (dependent, head)
AlignedTree = tuple[DependencyTree, Alignment]


def estimate_relation_priors(trees: Iterable[DependencyTree]) -> RelationPriors:
    """Return the relative frequencies of the six most frequent deprels for each pair of tags in `trees`."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for tree in trees:
        for tag, head, deprel in zip(tree.tags, tree.heads, tree.deprels, strict=True):
            if head > ROOT_HEAD:
                counts[tag, tree.tags[head - 1]][deprel.partition(":")[0]] += 1
    return {tags: {name: count / row.total() for name, count in row.most_common(6)} for tags, row in counts.items()}


def merge_projections(verse: DependencyTree, sources: Sequence[AlignedTree], priors: RelationPriors) -> DependencyTree:
    """Return `verse` with the tree that maximises the votes of `sources`. An arc's confidence is its mean vote."""
    votes = np.zeros((len(verse.words), len(verse.words) + 1))
    deprel_votes: dict[tuple[int, int], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for tree, alignment in sources:
        sure_nodes = {ROOT_HEAD, *(target + 1 for _, target in alignment.sure)}
        for word, arc in project_tree(tree, alignment.grow_links(), alignment.sure).items():
            weight = tree.arc_confidences[arc.source] if tree.arc_confidences else 1
            weight *= 1 if arc.is_copy and word + 1 in sure_nodes and arc.head in sure_nodes else _INDIRECT_ARC_WEIGHT
            votes[word, arc.head] += weight
            deprel_votes[word, arc.head][arc.deprel] += weight * (arc.deprel != UNSPECIFIED_DEPREL)
    votes[:, 1:] *= [_FUNCTION_HEAD_WEIGHT if tag in _FUNCTION_TAGS else 1 for tag in verse.tags]
    heads = _decode_heads(votes)
    deprels = []
    for word, head in enumerate(heads):
        arc_priors = priors.get((verse.tags[word], verse.tags[head - 1]), {})
        deprels.append(_choose_deprel(deprel_votes[word, head], arc_priors) if head else "root")
    confidences = votes[np.arange(len(heads)), heads] / len(sources)
    return replace(verse, heads=heads, deprels=deprels, arc_confidences=confidences.tolist())


def project_single_source(verse: DependencyTree, source: AlignedTree) -> DependencyTree:
    """Return `verse` with the direct projection of the sure links of `source`, as in the thesis.

    A word without a projected arc gets a nearby head and the confidence 0.
    """
    arcs, votes = project_tree(source[0], source[1].sure), np.zeros((len(verse.words), len(verse.words) + 1))
    for word, arc in arcs.items():
        votes[word, arc.head] = 1
    heads = _decode_heads(votes)
    confidences = votes[np.arange(len(heads)), heads].tolist()
    deprels = [
        "root" if not head else arcs[word].deprel if confidences[word] else UNSPECIFIED_DEPREL
        for word, head in enumerate(heads)
    ]
    return replace(verse, heads=heads, deprels=deprels, arc_confidences=confidences)


def _decode_heads(votes: np.ndarray) -> list[int]:
    """Return the heads of the best tree for `votes` [word, head], preferring short arcs on a tie."""
    distances = np.abs(np.arange(1, len(votes) + 1)[:, None] - np.arange(len(votes) + 1))
    return find_maximum_spanning_tree(votes - _DISTANCE_PENALTY * distances / len(votes)).tolist()


def _choose_deprel(votes: dict[str, float], priors: dict[str, float]) -> str:
    """Return the deprel that best combines `votes` and `priors`.

    A source's deprel may not suit the target's tags, for example when an adjective is translated as a verb.
    """
    scores = {name: (votes.get(name, 0) + _PRIOR_VOTES) * priors.get(name, 1e-3) ** 0.5 for name in (*votes, *priors)}
    return max(scores, key=scores.__getitem__, default=UNSPECIFIED_DEPREL)
