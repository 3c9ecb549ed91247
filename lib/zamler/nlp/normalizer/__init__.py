"""Normalisation of historical spelling, trained on pairs of words.

A *word* is a historical spelling, and a *form* is a standard one. `training` builds a model, `loading` opens it, and
`runtime` applies it. The default method is `reranker`; the published methods are in `baselines`.
"""
