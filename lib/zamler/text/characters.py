"""Classes of characters that books and OCR systems use interchangeably, and the markers that readers put in pages."""

APOSTROPHES = "'\u05f3’‘‛′ʼ´`"  # with the geresh
GERSHAYIM = '"\u05f4“”‟″˝'  # each is a gershayim between two letters, and a quotation mark elsewhere
SINGLE_QUOTES = APOSTROPHES + "‚‹›"
DOUBLE_QUOTES = GERSHAYIM + "„«»"
HYPHENS = "-\u05be\u2010\u2011⸗¬"  # with the maqaf, and the sign that OCR gives for a line-end hyphen
DASHES = "‒–—―−⸺⸻"
ALPHANUMERIC = r"[\p{L}\p{M}\p{N}]"  # a pattern for one letter, combining mark or digit

# U+0591..U+05C7 less the maqaf, paseq, sof pasuq and inverted nun, which are punctuation.
POINTS = "".join(chr(code) for code in range(0x591, 0x5C8) if code not in (0x5BE, 0x5C0, 0x5C3, 0x5C6))
POINTS += "\ufb1e"
LIGATURES = {"װ": "וו", "ױ": "וי", "ײ": "יי"}
FINAL_LETTERS = {"ך": "כ", "ם": "מ", "ן": "נ", "ף": "פ", "ץ": "צ"}
NEVER_FINAL = "כמנצ"  # at the end of a word, these letters take their final forms

PARAGRAPH_END = "\u2029"  # ends a line after which a new paragraph starts with no blank line between
HEADER_MARK = "\x01"  # starts a line that the file's markup declares a running head or a page number
BODY_MARK = "\u2063"  # anywhere in a line that the markup assigns to the body; `clean_text` removes it
NOTE_MARK = "\u2064"  # starts each line of a footnote or marginal note, past which the body's sentence continues
SOFT_HYPHEN = "\u00ad"
