import json
from collections import Counter

import pytest

from recipes.labels import LABELS_DIRECTORY, compute_checksum, format_gold, read_labels, write_datasets
from zamler.errors import ZamlerError
from zamler.formats.annotated.gold import read_gold
from zamler.text.languages.yiddish.tagset import TAGSET

HEADER = "file\tstart\ttoken_count\tchecksum\tmethod\tsentence_class\tlabels\tcuts\n"
TEXT = "די קאַץ שלאָפֿט. שטייט אויף דער הונט.\n"
WORDS = "שטייט אויף דער הונט .".split()


def format_row(labels="VBF RP D N PUNC", sentence_class="tagged", cuts="", start=4, words=WORDS):
    return f"book.txt\t{start}\t{len(words)}\t{compute_checksum(words)}\tquery\t{sentence_class}\t{labels}\t{cuts}\n"


def read_sentences(directory, *rows, text=TEXT):
    (directory / "book.txt").write_text(text, "utf-8")
    (directory / "train.tsv").write_text(HEADER + "".join(rows), "utf-8")
    return read_labels(directory / "train.tsv", directory)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "אַ נײַער אָנהייב. " + TEXT,
        TEXT.partition(". ")[2],
        TEXT.replace(". ", ", "),
        TEXT.replace(" דער", "\n\nדער"),
    ],
)
def test_passage_is_found_after_earlier_tokens_or_sentence_boundaries_change(tmp_path, text):
    (sentence,) = read_sentences(tmp_path, format_row(), text=text)
    assert (sentence.words, sentence.tags) == (WORDS, ["VBF", "RP", "D", "N", "PUNC"])


@pytest.mark.parametrize(("start", "expected"), [(1, "קאַץ"), (5, "קאץ")])
def test_nearest_of_two_passages_with_the_same_folded_words_is_used(tmp_path, start, expected):
    row = format_row("D N", start=start, words=["די", "קאץ"])
    assert read_sentences(tmp_path, row, text="די קאַץ שלאָפֿט. די קאץ עסט.")[0].words == ["די", expected]


@pytest.mark.parametrize("text", [TEXT.replace("הונט", "בער"), TEXT.replace("אויף דער", "דער אויף"), "הונט"])
def test_changed_passage_is_an_error(tmp_path, text):
    with pytest.raises(ZamlerError, match=r"book\.txt has no 5 tokens with checksum"):
        read_sentences(tmp_path, format_row(), text=text)


@pytest.mark.parametrize(("labels", "message"), [("VBF RP", "has 2 tags"), ("4:6:H", "outside token_count 5")])
def test_labels_that_do_not_fit_the_passage_are_an_error(tmp_path, labels, message):
    with pytest.raises(ZamlerError, match=message):
        read_sentences(tmp_path, format_row(labels))


def test_gold_omits_noise_splits_at_cuts_and_stops_at_max_tokens(tmp_path):
    sentences = read_sentences(tmp_path, format_row("", "noise"), format_row(cuts="< 2"), format_row())
    assert format_gold(sentences, max_tokens=9) == "שטייט\tVBF\nאויף\tRP\n\nדער\tD\nהונט\tN\n.\tPUNC\n\n"
    assert format_gold(sentences).count("\t") == 10


def test_output_directory_read_as_gold_excludes_the_test_sets(tmp_path):
    read_sentences(tmp_path, format_row())
    (tmp_path / "test-particles.tsv").write_text(HEADER + format_row("1:2:RP", "yiddish"))
    (tmp_path / "test-languages.tsv").write_text(HEADER + format_row("0:2:H 3:4:FW", "yiddish"))
    write_datasets(tmp_path, tmp_path, tmp_path / "output")
    assert [sentence.words for sentence in read_gold(str(tmp_path / "output"))] == [WORDS]
    assert json.loads((tmp_path / "output/test-languages.jsonl").read_bytes())["tags"] == ["H", "H", "_", "FW", "_"]


def test_label_files_contain_no_corpus_text():
    paths = list(LABELS_DIRECTORY.glob("*.tsv"))
    assert len(paths) == 3
    assert all(path.read_bytes().isascii() for path in paths)


def test_committed_labels_match_the_real_corpus(data, tmp_path):
    write_datasets(LABELS_DIRECTORY, data / "corpus", tmp_path)
    gold = read_gold(str(tmp_path))
    particles, languages = (
        [json.loads(line) for line in (tmp_path / f"test-{name}.jsonl").read_bytes().splitlines()]
        for name in ("particles", "languages")
    )
    assert sum(len(sentence.words) for sentence in gold) >= 20_000
    assert {part for sentence in gold for tag in sentence.tags for part in tag.split("~")} <= set(TAGSET.tags)
    counts = Counter(tag for sentence in particles for tag in sentence["tags"])
    assert counts["RP"] + counts["P"] == 200
    assert min(counts["RP"], counts["P"]) >= 60
    test_checksums = {compute_checksum(sentence["words"]) for sentence in particles + languages}
    assert test_checksums.isdisjoint(compute_checksum(sentence.words) for sentence in gold)
