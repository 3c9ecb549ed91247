"""A model-written language with Yoruba's marks. The tone of `ko` depends on the word before it."""

from random import Random

from zamler.settings import DiacritizeSettings

SETTINGS = DiacritizeSettings(width=32, row_width=8, epochs=6, batch_letters=400)
NOUNS = ["ọmọ", "ilé", "ṣẹ́gun", "àgbẹ̀", "Ọlọ́run", "ìwé", "bàbá", "ẹṣin"]


def make_toy_text(line_count, seed, nouns=NOUNS):
    random = Random(seed)
    phrases = (
        f"{random.choice(nouns)} {random.choice(['mo kọ́', 'wa kò'])} {random.choice(nouns)}." for _ in range(line_count)
    )
    return "\n".join(phrases) + "\n"
