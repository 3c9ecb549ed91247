import pytest

from tests.support.oracles import parametrize_cases
from zamler.errors import ZamlerError
from zamler.formats.annotated.gold import read_gold


def make_conllu(*rows):
    return "# text = x\n" + "".join(
        f"{word_id}\t{form}\t_\t{upos}\t{xpos}\t_\t_\t_\t_\t_\n" for word_id, form, upos, xpos in rows
    )


def read_tagged_words(tmp_path, text, *options):
    (tmp_path / "gold.txt").write_bytes(text.encode())
    return [list(zip(sentence.words, sentence.tags, strict=True)) for sentence in read_gold(str(tmp_path), *options)]


FUSED = make_conllu(
    ("1-2", "זאגסטו", "_", "_"),
    ("1", "זאגס", "VERB", "VBF"),
    ("2", "טו", "PRON", "PRO"),
    ("2.1", "x", "X", "X"),
    ("3", "?", "PUNCT", "PUNC"),
)


@parametrize_cases(
    ("text", "sentences"),
    {
        "word and tag": ("a\tD\n#\tSYM\n\n\nb\tN", [[("a", "D"), ("#", "SYM")], [("b", "N")]]),
        "saved on Windows": ("\ufeffa\tD \r\n\t\r\nb\tN\r\n", [[("a", "D")], [("b", "N")]]),
        "saved by a spreadsheet": (
            'Word\tTag\n""""\tPUNC\n"a""b"\tN\n"\tPUNC',
            [[('"', "PUNC"), ('a"b', "N"), ('"', "PUNC")]],
        ),
        "CoNLL-U": (FUSED, [[("זאגסטו", "VBF~PRO"), ("?", "PUNC")]]),
        "CoNLL-U without XPOS": (make_conllu(("1", "a", "DET", "_")), [[("a", "DET")]]),
        "PPCHY": (
            "SENT\tx\n1-2\toyfn\tP~D\tאױפֿן\tAWfN\t_\n1\toyf\tP\tאױפֿ\tAWf\t_\n2\tn\tD\tן\tN\t_\nSENT\ty\n1\t.\tPUNC\t.\t.\t_\n",
            [[("אױפֿן", "P~D")], [(".", "PUNC")]],
        ),
    },
)
def test_each_format_yields_words_and_tags(tmp_path, text, sentences):
    assert read_tagged_words(tmp_path, text) == sentences


def test_upos_column_can_be_selected(tmp_path):
    assert read_tagged_words(tmp_path, FUSED, "upos") == [[("זאגסטו", "VERB~PRON"), ("?", "PUNCT")]]


@parametrize_cases(
    ("text", "message"),
    {
        "one-word range": (
            make_conllu(("4-4", "a", "_", "_"), ("4", "a", "X", "X")),
            r"gold.txt: line 2: the range 4-4",
        ),
        "range without parts": (make_conllu(("1-2", "a", "_", "_")), r"line 2: the range 1-2"),
        "missing tag": ("a\tD\nb\n", r"gold.txt: line 2: found 1 "),
        "untagged": (make_conllu(("1", "a", "_", "_")), r"line 2: expected a word and a tag"),
        "empty": ("", "no tagged sentences"),
    },
)
def test_errors_name_the_file_and_line(tmp_path, text, message):
    with pytest.raises(ZamlerError, match=message):
        read_tagged_words(tmp_path, text)


def test_the_treebank_has_its_published_size(ppchy):
    assert len(ppchy) == 1726 + 6452
    assert sum(len(sentence.words) for sentence in ppchy) == 82_666
    assert len({tag for sentence in ppchy for tag in sentence.tags}) == 112
