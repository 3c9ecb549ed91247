"""The maximum spanning tree with one root: the Chu-Liu/Edmonds algorithm in Tarjan's quadratic form."""

import numpy as np

from zamler.util.jit import kernel


@kernel
def find_maximum_spanning_tree(scores: np.ndarray) -> np.ndarray:
    """Return each word's head, given finite `scores[word, head]`. Heads count from 1, and 0 is the root."""
    node_count = len(scores) + 1
    # Rows from `node_count` on are contracted cycles. Each holds the best incoming arc from each head.
    weights, entry_word = np.empty((2 * node_count, node_count)), np.empty((2 * node_count, node_count), np.int64)
    for word in range(1, node_count):
        weights[word], entry_word[word] = scores[word - 1], word
    if node_count > 1:  # a penalty large enough to rule out a second root
        weights[1:node_count, 0] -= node_count * (scores.max() - scores.min()) + 1
    best_heads, parent, component = np.full(2 * node_count, -1), np.full(2 * node_count, -1), np.arange(node_count)
    node, next_node = 1, node_count
    while node < next_node:
        best_head = 0
        for head in range(1, node_count):
            if component[head] != node and weights[node, head] > weights[node, best_head]:
                best_head = head
        best_heads[node], ancestor = best_head, component[best_head]
        while ancestor != node and best_heads[ancestor] >= 0:
            ancestor = component[best_heads[ancestor]]
        if ancestor == node:
            weights[next_node] = -np.inf
            while parent[ancestor] < 0:
                parent[ancestor] = next_node
                for head in range(node_count):
                    gain = weights[ancestor, head] - weights[ancestor, best_heads[ancestor]]
                    if gain > weights[next_node, head]:
                        weights[next_node, head], entry_word[next_node, head] = gain, entry_word[ancestor, head]
                ancestor = component[best_heads[ancestor]]
            for word in range(node_count):
                if parent[component[word]] == next_node:
                    component[word] = next_node
            next_node += 1
        node += 1

    heads, is_entered = np.zeros(node_count - 1, np.int64), np.zeros(next_node, np.bool_)
    for node in range(next_node - 1, 0, -1):
        if not is_entered[node]:
            inner = entry_word[node, best_heads[node]]
            heads[inner - 1] = best_heads[node]
            while inner != node:
                is_entered[inner], inner = True, parent[inner]
    return heads
