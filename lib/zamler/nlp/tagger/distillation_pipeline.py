"""`zamler teach`: pretraining, fine-tuning, distillation and scoring in one process.

Each model stores its provenance, so a repeated or interrupted run trains only what is missing or out of date.
"""

import functools
import logging
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.model_files import Model
from zamler.ml.process_group import ProcessGroup
from zamler.ml.reuse import Provenance, manage_checkpoints, train_or_reuse
from zamler.nlp.tagger.distillation import distill_tagger
from zamler.nlp.tagger.evaluation import Fold, predict_tokens, score_running_text, summarize_predictions
from zamler.nlp.tagger.large.network import LargeTagger, split_corpus
from zamler.nlp.tagger.large.pretraining import load_pretrained_encoder, pretrain_encoder
from zamler.nlp.tagger.large.training import train_large_tagger
from zamler.nlp.tagger.provenance import build_provenance
from zamler.nlp.tagger.training import split_sentences
from zamler.nlp.tagger.unlabeled_corpus import UnlabeledCorpus
from zamler.settings import Settings
from zamler.text.languages import get_tokenizer
from zamler.util.progress import create_progress_bar

log = logging.getLogger(__name__)

RUNNING_TEXT_SPLIT, FINAL_SPLIT = "running-text", "final"


def plan_splits(gold: list[GoldSentence], folds: list[Fold], settings: Settings) -> dict[str, Fold]:
    """Return the splits to train, by name: the `folds`, a running-text split if there are folds, and the final one.

    The folds' test sentences are scattered, so the running-text split tests on the last tenth of each text.
    The final split has no test sentences.
    """
    splits = {f"fold-{index}": fold for index, fold in enumerate(folds)}
    if folds:
        texts = [list(sentences) for _, sentences in groupby(gold, lambda sentence: sentence.file)]
        beginnings = [sentence for text in texts for sentence in text[: len(text) * 9 // 10]]
        endings = [sentence for text in texts for sentence in text[len(text) * 9 // 10 :]]
        splits[RUNNING_TEXT_SPLIT] = Fold(*split_sentences(beginnings, settings.train), endings)
    return splits | {FINAL_SPLIT: Fold(*split_sentences(gold, settings.train), [])}


class DistillationPipeline:
    """Trains taggers on an unlabelled `corpus` and gold sentences, and saves them under `output_directory`."""

    def __init__(self, corpus: UnlabeledCorpus, output_directory: Path, settings: Settings) -> None:
        self._corpus, self._output_directory, self._settings = corpus, output_directory, settings
        self._process_group = ProcessGroup.create_local()
        if self._process_group.device.type == "cpu" and not settings.finetune.frozen:
            log.warning("teach: there is no GPU, so a full-size encoder will take days; use conf/teach-cpu.toml")

    def train_taggers(
        self, split_name: str, training: list[GoldSentence], validation: list[GoldSentence]
    ) -> dict[str, Model]:
        """Return the split's teacher ("accurate") and the student ("fast") that is distilled from it alone."""
        settings, gold, encoder = self._settings, training + validation, self.encoder
        train_teacher = functools.partial(train_large_tagger, encoder, training, validation, settings.finetune)
        provenance = build_provenance(settings.finetune, gold, encoder)
        teacher = self._train_or_reuse(f"{split_name}/accurate", provenance, train_teacher)
        corpus = self._distillation_corpus

        def train_student(*run_arguments: Any) -> Model:
            labels = LargeTagger(teacher, self._process_group.device).predict_labels(corpus, self.encoder_states)
            return distill_tagger(teacher, corpus, labels, training, validation, settings.distill, *run_arguments)

        provenance = build_provenance(settings.distill, gold, teacher, corpus)
        student = self._train_or_reuse(f"{split_name}/fast", provenance, train_student)
        return {"accurate": teacher, "fast": student}

    def score_taggers(
        self, split_name: str, models: dict[str, Model], split: Fold, gold: list[GoldSentence]
    ) -> Iterator[dict[str, Any]]:
        """Yield a row of scores on `split.test` for each of `models`. In a fold, `gold` provides the context."""
        is_running_text, tokenizer = split_name == RUNNING_TEXT_SPLIT, get_tokenizer(self._settings.tokenize)
        for model_name, model in models.items() if split.test else ():
            scores = summarize_predictions(predict_tokens(model, split.test, None if is_running_text else gold))
            running_accuracy = score_running_text(model, split.test, tokenizer) if is_running_text else None
            yield {"model": model_name, "split": split_name, **scores, "as running text": running_accuracy}

    @functools.cached_property
    def encoder(self) -> Model:
        """The pretrained encoder, which all splits share."""
        settings = self._settings.pretrain
        corpus = self._corpus.sample_passages(settings.tokens, settings.seed)
        train = functools.partial(pretrain_encoder, corpus, settings)
        return self._train_or_reuse("encoder", build_provenance(settings, corpus=corpus), train)

    @functools.cached_property
    def encoder_states(self) -> np.ndarray | None:
        """A frozen encoder's states for the distillation corpus, cached on disk for all teachers; otherwise None."""
        if not self._settings.finetune.frozen:
            return None
        corpus, device = self._distillation_corpus, self._process_group.device
        path = self._output_directory / f"states-{self.encoder.digest}-{corpus.digest}.npy"
        if not path.exists():
            log.info("teach: encoding %s tokens", f"{len(corpus.words):,}")
            encoder = load_pretrained_encoder(self.encoder)[0].copy_for_inference(device)
            partial_path = path.with_suffix(".partial")
            states = np.lib.format.open_memmap(partial_path, "w+", np.float16, (len(corpus.words), encoder.width))
            for chunk, passage_offsets, span in create_progress_bar("encode", list(split_corpus(corpus, device))):
                states[span] = encoder.encode_words(chunk.words, passage_offsets).cpu().numpy()
            states.flush()
            partial_path.rename(path)
        return np.load(path, mmap_mode="r")

    @functools.cached_property
    def _distillation_corpus(self) -> UnlabeledCorpus:
        """The passages that every teacher labels for its student."""
        return self._corpus.select_diverse_passages(self._settings.distill.tokens, self._settings.distill.seed)

    def _train_or_reuse(self, name: str, provenance: Provenance, train: Callable[..., Model]) -> Model:
        """Return the model in the subdirectory `name`.

        If it is missing or stale, call `train(process_group, checkpoint_path, provenance)` first.
        """

        def log_and_train() -> Model:
            log.info("teach: training %s", name)
            return train(self._process_group, checkpoint_path, provenance)

        with manage_checkpoints(str(self._output_directory / "scratch"), provenance) as checkpoint_path:
            return train_or_reuse(self._output_directory / name, log_and_train, provenance)
