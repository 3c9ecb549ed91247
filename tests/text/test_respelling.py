from random import Random

from hypothesis import given
from hypothesis import strategies as st

from zamler.text.languages.yiddish.respelling import respell_randomly

WORD = st.text("אַָבֿוּיִײַװ־'טסנןעה", min_size=1) | st.text(st.characters(exclude_characters=" "), min_size=1)


@given(st.lists(WORD, min_size=1), st.integers())
def test_respelling_keeps_the_word_count(words, seed):
    respelled = respell_randomly(words, Random(seed))
    assert len(respelled) == len(words)
    assert all(word and " " not in word for word in respelled)


def test_every_style_is_sampled():
    spellings = {
        word for seed in range(300) for word in respell_randomly("זי זאָגן זײער לעבעדיק װוּ שבת".split(), Random(seed))
    }
    assert spellings >= {"זיא", "זאָגען", "זעהר", "לעבעדיג", "וואו", "זאגן", "זאָגנ", "שאבעס"}
