"""Part-of-speech taggers.

The default is the small tagger: `network` and `training` train it in torch, and `runtime` runs it in numba.
`large` has the transformer-based tagger from which it is distilled, and `baseline` a published BiLSTM-CRF.
"""
