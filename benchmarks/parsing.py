"""Compare the parser with UDPipe 1. Both train on YiTB train, and then tag and parse its dev set on one core."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
from ufal import udpipe

from benchmarks import print_table
from zamler.formats.annotated.dependencies import format_conllu_trees, read_dependency_trees
from zamler.ml.model_files import MODEL_FILE, Model
from zamler.nlp.dependency.loading import load_parser
from zamler.nlp.dependency.scoring import compute_official_scores
from zamler.nlp.dependency.training import train_parser
from zamler.settings import ParseSettings, TokenizeSettings
from zamler.text.languages import get_tokenizer
from zamler.util.threads import limit_threads

_TIMED_SENTENCES = 5_000
Parse = Callable[[list[list[str]]], str]  # to CoNLL-U


def prepare_zamler_parser(training: Path, model_directory: Path) -> Parse:
    if not (model_directory / MODEL_FILE).exists():
        train_parser(read_dependency_trees([str(training)]), ParseSettings()).save(model_directory)
    parser = load_parser(Model.load(model_directory))
    return lambda sentences: "".join(format_conllu_trees(parser.parse_sentences(pa.array(sentences))))


def prepare_udpipe_parser(training: Path, file: Path) -> Parse:
    """Train or load UDPipe with its default settings, but without lemmas, which zamler does not predict."""
    if not file.exists():
        reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
        reader.setText(training.read_text("utf-8"))
        while reader.nextSentence(sentence := udpipe.Sentence()):
            sentences.append(sentence)
        options = "none", "use_lemma=0;provide_lemma=0", ""
        file.write_bytes(udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *options))
    model = udpipe.Model.load(str(file))
    return lambda sentences: udpipe.Pipeline(model, "vertical", "", "", "conllu").process(
        "".join("\n".join(words) + "\n\n" for words in sentences)
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.parsing", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that holds yitb/ and corpus/")
    parser.add_argument("--work", type=Path, required=True, help="where the trained models are kept")
    arguments = parser.parse_args()
    limit_threads(1)
    data_directory, work_directory = arguments.data, arguments.work
    work_directory.mkdir(parents=True, exist_ok=True)
    training = data_directory / "yitb/yi_yitb-ud-train.conllu"
    gold = read_dependency_trees([f"{data_directory}/yitb/yi_yitb-ud-dev.conllu"])
    books = pa.array([path.read_text("utf-8") for path in sorted((data_directory / "corpus/forverts").glob("*.txt"))])
    timed_sentences = get_tokenizer(TokenizeSettings()).tokenize(books).to_sentences().to_pylist()[:_TIMED_SENTENCES]
    rows = []
    for name, parse in {
        "zamler": prepare_zamler_parser(training, work_directory / "parser"),
        "UDPipe": prepare_udpipe_parser(training, work_directory / "udpipe"),
    }.items():
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            print(parse([tree.words for tree in gold]), file=file, flush=True)
            scores = compute_official_scores(gold, read_dependency_trees([file.name]))
        started = time.perf_counter()
        parse(timed_sentences)
        rows.append(
            {
                "parser": name,
                **scores,
                "words/s": round(sum(map(len, timed_sentences)) / (time.perf_counter() - started)),
            }
        )
    print_table("YiTB dev", rows)


if __name__ == "__main__":
    main()
