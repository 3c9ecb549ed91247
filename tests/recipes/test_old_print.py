from random import Random

from recipes.old_print import respell_in_style


def test_old_spellings_occur_in_the_daytshmerish_style_and_not_in_yivo():
    words = "פֿיל כאַפּן גאָטס אינעם פֿינצטער".split()
    samples = [respell_in_style(words, "daytshmerish", Random(seed)) for seed in range(200)]
    assert {word for sample in samples for word in sample} >= {"פיעל", "חאַפּען", "גאָט'ס", "אינ'ם", "פינסטער"}
    assert all(respell_in_style(words, "yivo", Random(seed)) == words for seed in range(20))
