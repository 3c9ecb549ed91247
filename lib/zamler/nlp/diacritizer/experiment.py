"""Learning curves that compare training from scratch with fine-tuning the models of other periods."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from zamler.errors import ZamlerError
from zamler.ml.model_files import MODEL_FILE, Model
from zamler.ml.reuse import train_or_reuse
from zamler.nlp.diacritizer.alphabet import Alphabet
from zamler.nlp.diacritizer.evaluation import evaluate_diacritizer
from zamler.nlp.diacritizer.runtime import Diacritizer
from zamler.nlp.diacritizer.training import train_diacritizer
from zamler.settings import DiacritizeSettings
from zamler.text.diacritic_scheme import DiacriticScheme
from zamler.util.fingerprints import compute_hex_fingerprint
from zamler.util.outputs import check_file_output, open_output

log = logging.getLogger(__name__)
SCRATCH = "scratch"
_COMMAND = "diacritize experiment"
NamedTexts = Mapping[str, list[str]]


def compute_learning_curves(
    target: list[str],
    sources: NamedTexts,
    tests: NamedTexts,
    sizes: Sequence[int],
    scheme: DiacriticScheme,
    settings: DiacritizeSettings,
    output_directory: Path,
) -> Iterator[dict[str, Any]]:
    """Yield the accuracy on each of `tests` after training on the first `sizes` words of `target`.

    Training starts from scratch and from a model of each of `sources`. Models are saved in `output_directory` and
    reused. Every model's word list has its part of `target` and all `sources`, because the paper used one list for all.
    """

    def load_or_train(name: str, texts: list[str], initial_model: Model | None) -> Model:
        def train() -> Model:
            log.info("diacritize: training %s", name)
            return train_diacritizer(texts, scheme, settings, initial_model)

        inputs = (texts, msgspec.to_builtins((scheme, settings)), initial_model and initial_model.digest)
        return train_or_reuse(output_directory / f"{name}-{compute_hex_fingerprint(*inputs)}", train)

    get_first_words = _make_prefix_extractor("\n".join(target), Alphabet(scheme), max(sizes))
    for name in (SCRATCH, *sources):
        initial_model = load_or_train(name, sources[name], None) if name in sources else None
        other_texts = [text for other, texts in sources.items() if other != name for text in texts]
        for size in sorted({*sizes, *([0] if initial_model else [])}):
            model = load_or_train(f"{name}-{size}", [get_first_words(size)], initial_model) if size else initial_model
            assert model is not None
            decoders = {"free": Diacritizer(model, "free"), "with the list": Diacritizer(model, "weighed", other_texts)}
            for test, texts in tests.items():
                scores = {key: evaluate_diacritizer(decoder, texts)["accuracy"] for key, decoder in decoders.items()}
                yield {"test": test, "from": name, "words": size, **scores}


def check_plot_output(path: Path, overwrite: bool) -> None:
    """Raise `ZamlerError` unless the plot may be written to `path`.

    An existing file that the manifest does not list may be replaced if its directory has an experiment's models.
    """
    has_models = any(path.parent.glob(f"{SCRATCH}-[0-9]*-*/{MODEL_FILE}"))
    check_file_output(str(path), _COMMAND, overwrite, lambda _: has_models)


def plot_curves(rows: list[dict[str, Any]], path: Path) -> None:
    """Plot the `rows` of `compute_learning_curves` as a PNG file at `path`, with one panel for each test set."""
    from matplotlib.figure import Figure

    tests, source_names = (list(dict.fromkeys(row[key] for row in rows)) for key in ("test", "from"))
    figure = Figure(figsize=(4.8 * len(tests), 4), layout="constrained")
    for axes, test in zip(figure.subplots(1, len(tests), sharey=True, squeeze=False)[0], tests, strict=True):
        for color_index, source_name in enumerate(source_names):
            curve = [row for row in rows if (row["test"], row["from"]) == (test, source_name)]
            for decoding, line_style in (("with the list", "o-"), ("free", ".:")):
                points = [row["words"] / 1000 for row in curve], [row[decoding] for row in curve]
                axes.plot(*points, line_style, color=f"C{color_index}", label=f"from {source_name}, {decoding}")
        axes.set_title(test, parse_math=False)
        axes.set(xlabel="thousands of words annotated")
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="word accuracy, %")
    figure.axes[0].legend(frameon=False, fontsize=8)
    with open_output(str(path), _COMMAND) as file:
        figure.savefig(file, format="png", dpi=110)


def _make_prefix_extractor(text: str, alphabet: Alphabet, max_word_count: int) -> Callable[[int], str]:
    """Return a function from a word count, at most `max_word_count`, to the prefix of `text` with that many words."""
    decomposed = alphabet.scheme.convert_text(text)
    encoded_text = alphabet.encode(decomposed)
    if (total := len(encoded_text.ends)) < max_word_count:
        raise ZamlerError(f"the text has {total:,} words, fewer than {max_word_count:,}; give smaller --sizes")
    return lambda word_count: decomposed[: encoded_text.source_offsets[encoded_text.ends[word_count - 1]]]
