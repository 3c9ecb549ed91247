"""The word lists that the bundled transliterator, diacritiser and normaliser train on."""

WORD_LISTS = ("yivo-wordlist/voc.txt", "finkel-pos/FinkelGlossUnambiguous.tsv", "unimorph/yid.tsv", "isof/pairs.tsv")
