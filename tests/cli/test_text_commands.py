import json
import os
import subprocess
import sys

import pytest

import zamler
from tests.support.oracles import assert_valid_conllu, parametrize_cases
from tests.support.paths import SAMPLES
from zamler.formats.annotated.gold import read_gold

STORY = SAMPLES / "mayses/der-zamler.txt"
TAGGED = [[(word, tag) for word, tag, _ in sentence] for sentence in zamler.tag(STORY.read_text())]


def test_tokenize_reads_standard_input_in_any_locale(command):
    result = command("tokenize", stdin="\ufeffער קומט.\r\nגוט!", env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"})
    assert (result.stdout, result.stderr) == ("ער קומט .\nגוט !\n", "")


def test_tag_writes_tsv_by_default(command):
    assert command("tag", stdin="ער קומט.").stdout == "ער\tPRO\nקומט\tVBF\n.\tPUNC\n\n"


def test_pretokenized_reads_what_tokenize_writes(command):
    result = command("tag", "--pretokenized", "--format", "json", stdin="\n " + command("tokenize", STORY).stdout)
    sentences = [json.loads(line) for line in result.stdout.splitlines()]
    assert [list(zip(sentence["words"], sentence["tags"], strict=True)) for sentence in sentences] == TAGGED
    assert all(0 < confidence <= 1 for sentence in sentences for confidence in sentence["confidences"])


def test_conllu_output_is_readable_as_gold(command, tmp_path):
    (tmp_path / "out.conllu").write_text(command("tag", STORY, "--format", "conllu").stdout)
    assert [list(zip(sentence.words, sentence.tags, strict=True)) for sentence in read_gold(str(tmp_path))] == TAGGED


def test_conllu_passes_the_official_validator(command):
    text = f'{STORY.read_text()}\nזי האָט # _ "אױפֿגעגעסן" 3 ביכער אינעם café.'
    conllu = command("tag", "--format", "conllu", stdin=text).stdout
    assert_valid_conllu(conllu)
    assert "\tאױפֿגעגעסן\t_\tVERB\tRP~VBN\t" in conllu


def test_translit_round_trips_through_ascii(command):
    notation = command("translit", STORY, "--from", "yiddish", "--to", "ascii").stdout
    assert notation.isascii()
    assert command("translit", "--from", "ascii", "--to", "yiddish", stdin=notation).stdout == STORY.read_text()


@pytest.mark.parametrize("name", ["tokenize", "tag"])
@pytest.mark.parametrize("text", ["", " \n"])
def test_blank_input_gives_empty_output(command, name, text):
    result = command(name, stdin=text)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_a_closed_pipe_is_no_error(tmp_path):
    (tmp_path / "long.txt").write_text("ער קומט.\n" * 100_000)
    line = f"{sys.executable} -m zamler tokenize long.txt | head -1"
    result = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert (result.stdout, result.stderr) == ("ער קומט .\n", "")


@parametrize_cases(
    ("arguments", "environment", "message"),
    {
        "no such file": (["tokenize", "absent.txt"], {}, "absent.txt"),
        "another encoding": (["tokenize", "old.txt"], {}, "ingest.encoding"),
        "no such model": (["tag", "--model", "klingon"], {}, "klingon is neither"),
        "no such lake": (["sql", "--lake", "absent", "SELECT 1"], {}, "there is no lake"),
        "no such books": (["run", "absent", "--lake", "lake"], {}, "absent does not exist"),
        "no Java": (["run", ".", "--lake", "lake"], {"JAVA_HOME": "", "PATH": ""}, "needs Java 17"),
        "unreachable JAR": (
            ["run", ".", "--lake", "lake", "--conf", "offline.toml"],
            {"XDG_CACHE_HOME": "cache"},
            "could not download io.delta",
        ),
    },
)
def test_user_error_is_reported_in_one_line(command, tmp_path, arguments, environment, message):
    (tmp_path / "old.txt").write_bytes("בוך".encode("cp1255"))
    (tmp_path / "offline.toml").write_text('[spark]\nspark.jars.ivySettings = "ivy.xml"')
    (tmp_path / "ivy.xml").write_text(
        '<ivysettings><settings defaultResolver="empty"/><resolvers>'
        f'<ibiblio name="empty" m2compatible="true" root="{tmp_path.as_uri()}"/></resolvers></ivysettings>'
    )
    result = command(*arguments, cwd=tmp_path, env=os.environ | environment)
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert message in line
