"""The direct projection of a tree through word links, after Hwa and others.

Every source word gets one target node: its linked word, or an empty placeholder. The placeholders are then removed,
as a treebank has none.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from zamler.formats.annotated.dependencies import ROOT_HEAD, UNKNOWN_HEAD, DependencyTree
from zamler.nlp.projection.alignment import Link

UNSPECIFIED_DEPREL = "dep"  # for a target word that is linked to the same source word as its head
# Which dependent replaces a placeholder: UD's order for ellipsis, with function words last.
_PROMOTION_ORDER = (
    "xcomp cop aux nsubj obj iobj obl ccomp nmod amod nummod compound flat appos advmod acl advcl conj parataxis"
).split()
_NEVER_PROMOTED = ("punct", "cc")


class Arc(NamedTuple):
    head: int  # 1-based, or ROOT_HEAD
    deprel: str
    source: int  # 0-based index of the source word whose arc is projected
    is_copy: bool  # false if the arc results from removing a placeholder


def project_tree(tree: DependencyTree, links: Collection[Link], sure_links: Collection[Link] = ()) -> dict[int, Arc]:
    """Project the source `tree` through `links`, and return the arcs by 0-based target word.

    `sure_links` take precedence over the other links. An unaligned target word gets no arc.
    """
    depths = _compute_depths(tree.heads)
    targets_by_source: dict[int, list[int]] = defaultdict(list)
    linked_targets = set()
    # Many to one, and many to many: of a target word's sources, only the one nearest the root keeps its link.
    for source, target in sorted(links, key=lambda link: (depths[link[0]], link not in sure_links, link)):
        if target not in linked_targets:
            linked_targets.add(target)
            targets_by_source[source].append(target)

    arcs: dict[int, Arc] = {}
    representatives: dict[int, int] = {}  # the target word that represents each source word
    dependents: dict[int, list[int]] = defaultdict(list)
    for source in sorted(range(len(depths)), key=depths.__getitem__, reverse=True):
        children = dependents[source]
        if targets := targets_by_source.get(source):
            # One to one, or one to many: the first target (a sure link's, if any) is the head of the others.
            representatives[source] = targets[0]
            arcs |= {target: Arc(targets[0] + 1, UNSPECIFIED_DEPREL, source, False) for target in targets[1:]}
        elif candidates := [child for child in children if _get_base_deprel(tree, child) not in _NEVER_PROMOTED]:
            # An unaligned source word: one of its dependents replaces its placeholder.
            promoted = min(candidates, key=lambda child: (_get_promotion_rank(_get_base_deprel(tree, child)), child))
            representatives[source] = representatives[promoted]
            children = [child for child in children if child != promoted]
        else:
            dependents[tree.heads[source] - 1] += children
            continue
        for child in children:
            is_copy = source in targets_by_source and child in targets_by_source and tree.heads[child] == source + 1
            head = representatives[source] + 1
            arcs[representatives[child]] = Arc(head, _get_base_deprel(tree, child), child, is_copy)
        if tree.heads[source] == ROOT_HEAD:
            arcs[representatives[source]] = Arc(ROOT_HEAD, "root", source, source in targets_by_source)
        elif tree.heads[source] != UNKNOWN_HEAD:
            dependents[tree.heads[source] - 1].append(source)
    return arcs


def _get_base_deprel(tree: DependencyTree, word: int) -> str:
    """Return the deprel of `word` without its language-specific subtype."""
    return tree.deprels[word].partition(":")[0]


def _get_promotion_rank(deprel: str) -> int:
    """Return the rank of `deprel` in `_PROMOTION_ORDER`. The dependent with the lowest rank replaces a placeholder."""
    return _PROMOTION_ORDER.index(deprel) if deprel in _PROMOTION_ORDER else len(_PROMOTION_ORDER)


def _compute_depths(heads: list[int]) -> list[int]:
    """Return each word's distance from the root. In a cycle, which a user's file may have, it is `len(heads)`."""
    depths = []
    for head in heads:
        depth = 0
        while head > ROOT_HEAD and depth < len(heads):
            head, depth = heads[head - 1], depth + 1
        depths.append(depth)
    return depths
