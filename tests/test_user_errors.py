"""Common user errors produce one line that names the cause, and common variants of an input file are accepted."""

import gzip
from pathlib import Path

import pytest

import zamler
from zamler.cli import main
from zamler.formats.annotated.gold import read_gold
from zamler.formats.annotated.pairs import read_word_list
from zamler.formats.annotated.parallel import read_translation
from zamler.ml.model_files import Model
from zamler.util import files

CONLLU = b"1\ter\t_\tPRON\t_\t_\t0\troot\t_\t_\n\n" * 400


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("ער קומט.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["parse", "train", "corrupt.conllu.gz", "--out", "out"], r"corrupt\.conllu\.gz: it cannot be unpacked"),
        (["parse", "train", "cut.conllu.gz", "--out", "out"], r"cut\.conllu\.gz: it cannot be unpacked"),
        (["evaluate", ""], "a path is empty"),
        (["evaluate", "g\udcf6ld.tsv"], "is not valid UTF-8"),
        (["diacritize", "train", "text.txt", "--language", "marks.toml", "--out", "out"], "Expected `array`"),
        (["diacritize", "experiment", "text.txt", "--test", "a", "b", "--out", "hdfs:/out"], "on this machine"),
    ],
)
def test_user_error_is_reported_in_one_line(arguments, message, monkeypatch):
    monkeypatch.setattr(files, "_connect_filesystem", lambda *uri: pytest.fail(f"tried to connect to {uri}"))
    compressed = gzip.compress(CONLLU)
    Path("corrupt.conllu.gz").write_bytes(compressed[:20] + b"\xff" * 10 + compressed[30:])
    Path("cut.conllu.gz").write_bytes(compressed[:30])
    Path("marks.toml").write_text('extends = "yiddish"\nmarks = 3')
    with pytest.raises(SystemExit, match=f"^zamler: .*{message}.*$"):
        main(arguments)


def test_the_api_tags_with_the_configured_model():
    bundled = Model.load()
    description = {key: value for key, value in bundled.description.items() if key != "format"}
    description["tags"] = [tag.lower() for tag in description["tags"]]
    Model.build(description.pop("kind"), weights=bundled.load_weights(), **description).save("lowercase")
    Path("conf.toml").write_text('[tag]\nmodel = "lowercase"')
    assert [word.tag for word in zamler.tag("ער קומט", conf="conf.toml")[0]] == ["pro", "vbf"]
    assert [word.tag for word in zamler.tag("ער קומט", "yiddish", conf="conf.toml")[0]] == ["PRO", "VBF"]


def test_api_accepts_a_generator_of_sentences_and_rejects_bytes():
    assert zamler.tag(line.split() for line in ["ער קומט"]) == zamler.tag("ער קומט")
    with pytest.raises(zamler.ZamlerError, match="must be one string"):
        zamler.tag("ער קומט".encode())


@pytest.mark.parametrize("name", ["fast", "yiddish"])
def test_a_name_of_both_a_directory_and_a_bundled_model_is_reported(name):
    Model.load("yiddish-points").save(name)
    Path("conf.toml").write_text(f'[tag]\nmodel = "{name}"')
    for command_line in (f"tag --model {name}", "tag --conf conf.toml", f"job tag --lake lake --model {name}"):
        with pytest.raises(SystemExit, match=rf"ambiguous: write \./{name}"):
            main(command_line.split())
    with pytest.raises(zamler.ZamlerError, match="ambiguous"):
        zamler.tag("ער", name)
    for directory in (f"./{name}", Path(name)):
        with pytest.raises(zamler.ZamlerError, match="is a diacritizer"):
            zamler.tag("ער", directory)
    assert zamler.tag("ער")[0][0].tag == "PRO"


@pytest.mark.parametrize(
    "text",
    [
        'Corrected in May\n\nWord\tTag\nתנ"ך\tN\n,\tPUNC\n\t\n"\tPUNC\n',
        'tag\tnote\tword\nN\t\tתנ"ך\nPUNC\tsure\t,\n\nPUNC\t\t"\n',
        '"word"\t"tag"\n"תנ""ך"\t"N"\n","\t"PUNC"\n\n""""\t"PUNC"\n',
        'word,tag\n"תנ""ך",N\n",",PUNC\n,\n"""",PUNC\n',
        'word;tag\n"תנ""ך";N\n,;PUNC\n;\n"""";PUNC\n',
    ],
)
def test_gold_with_headings_is_read_by_column(text):
    Path("gold.tsv").write_text(text)
    sentences = [(sentence.words, sentence.tags) for sentence in read_gold("gold.tsv")]
    assert sentences == [(['תנ"ך', ","], ["N", "PUNC"]), (['"'], ["PUNC"])]


@pytest.mark.parametrize(
    "text",
    [
        "The Bible\t\n\nid\ttext\nGEN 1\tIn\xa0the beginning \nGEN 2\tlight\n",
        "Text\tnote\tVerse\nIn the beginning\tchecked\tGEN 1\nlight\t\tGEN 2\n",
        "Bible\nref\tEnglish\nGEN 1\tIn the beginning\nref\tEnglish\nGEN 2\tlight\n",
    ],
)
def test_verses_with_headings_are_read_by_column(text):
    Path("verses.tsv").write_text(text)
    assert read_translation("verses.tsv").verses == {"GEN 1": "In the beginning", "GEN 2": "light"}


@pytest.mark.parametrize(("total", "expected_counts"), [(1203, [1200, 3]), (7, [1200, 3, 7])])
def test_a_word_list_may_have_scientific_counts_and_a_sum_row(total, expected_counts):
    Path("words.csv").write_text(f"word,count\nhave,1.2E+03\nupon,3\nTotal,{total}\n")
    assert read_word_list(["words.csv"]).counts.tolist() == expected_counts
