import pytest

from tests.nlp.diacritizer.toy_language import SETTINGS, make_toy_text
from zamler.nlp.diacritizer.training import train_diacritizer
from zamler.text.diacritic_scheme import load_scheme


@pytest.fixture(scope="session")
def yoruba():
    return train_diacritizer([make_toy_text(400, seed=0)], load_scheme("yoruba"), SETTINGS)


@pytest.fixture(scope="session")
def hebrew():
    text = "\n".join(["בַּבַּיִת שֻׁוֽלְחָן וְסֵפֶר", "שָׂרָה רָאֲתָה אֶת כׇּל הַבַּיִת"] * 60)
    return train_diacritizer([text], load_scheme("hebrew-defective"), SETTINGS)
