"""Two model-written toy languages, of which only the source has articles.

Their word order is the same, as the aligner has no seed and would not reliably find another one in so little text.
"""

from random import Random

import networkx as nx

from zamler.formats.annotated.dependencies import DependencyTree, format_conllu_trees

NOUNS = dict(
    zip("dog cat bird king child house tree boat".split(), "aja olo eye oba omo ile igi oko".split(), strict=True)
)
VERBS = dict(zip("sees likes finds takes".split(), "ri fe wa mu".split(), strict=True))
ADJECTIVES = dict(zip("big red old".split(), "nla pupa atijo".split(), strict=True))
QUICK_SETTINGS = "[parse]\nlayers = 1\nwidth = 32\nepochs = 12\ndropout = 0.1\nlearning_rate = 0.01\n"


def is_tree(heads):
    """Return whether the 1-based `heads` form a tree with exactly one root."""
    graph = nx.DiGraph((head, word) for word, head in enumerate(heads, start=1))
    return list(heads).count(0) == 1 and nx.is_arborescence(graph) and len(graph) == len(heads) + 1


def generate_tree_pairs(count, seed):
    """Yield `count` pairs of a source sentence and its translation."""
    rng = Random(seed)
    for number in range(count):
        subject, object_noun = rng.sample(sorted(NOUNS), 2)
        verb, adjective = rng.choice(sorted(VERBS)), rng.choice(sorted(ADJECTIVES))
        clause = {
            "the": ("the", "DET", "subject", "det"),
            "subject": (subject, "NOUN", "verb", "nsubj"),
            "verb": (verb, "VERB", None, "root"),
            "adjective": (adjective, "ADJ", "object", "amod"),
            "object": (object_noun, "NOUN", "verb", "obj"),
            "stop": (".", "PUNCT", "verb", "punct"),
        }
        absent = rng.choice([(), ("adjective",), ("adjective", "object")])
        orders = list(clause), list(clause)[1:]
        yield tuple(
            _build_tree(f"v{number}", clause, [role for role in order if role not in absent], words)
            for order, words in zip(orders, ({}, NOUNS | VERBS | ADJECTIVES), strict=True)
        )


def _build_tree(name, clause, roles, dictionary):
    words, tags, heads, deprels = map(list, zip(*map(clause.get, roles), strict=True))
    head_numbers = [roles.index(head) + 1 if head else 0 for head in heads]
    return DependencyTree(name, [dictionary.get(word, word) for word in words], tags, head_numbers, deprels)


def write_toy_files(directory):
    """Write a parallel text whose source lacks two verses, a source treebank and target gold."""
    sources, targets = zip(*generate_tree_pairs(200, seed=0), strict=True)
    for name, trees in (("source", sources[:-2]), ("target", targets)):
        (directory / f"{name}.tsv").write_text("".join(f"{tree.name}\t{' '.join(tree.words)}\n" for tree in trees))
    (directory / "parsed.conllu").write_text("".join(format_conllu_trees(sources)))
    for name, trees in zip(("treebank", "gold"), zip(*generate_tree_pairs(40, seed=1), strict=True), strict=True):
        (directory / f"{name}.conllu").write_text("".join(format_conllu_trees(trees)))
    (directory / "exclude.txt").write_text("v0\nv1\nv2\n")
    (directory / "conf.toml").write_text(QUICK_SETTINGS)
