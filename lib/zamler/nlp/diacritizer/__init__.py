"""Restoration of missing diacritics: vowel points, tones, and the marks of vowel letters to drop.

A letter's *marks* are a bit set, and a *label* is a valid combination of marks. A letter is *ambiguous* if the model
must choose its label. `training` builds a model with torch, and `runtime` applies it with numba.
"""
