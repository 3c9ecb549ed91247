"""Loading of any type of tagger. Only the small one runs without torch, so the others are imported lazily."""

from zamler.ml import require_library
from zamler.ml.model_files import Model, cache_loader
from zamler.nlp.tagger.base import BaseTagger
from zamler.nlp.tagger.constants import BILSTM_CRF_TYPE, LARGE_TAGGER_TYPE, SMALL_TAGGER_TYPE


def require_tagger(model: Model) -> None:
    """Raise `ZamlerError` unless `model` is a tagger and the libraries that run it are installed."""
    model.require_type(SMALL_TAGGER_TYPE, LARGE_TAGGER_TYPE, BILSTM_CRF_TYPE, expected="a tagger")
    if model.model_type != SMALL_TAGGER_TYPE:
        require_library("transformers" if model.model_type == LARGE_TAGGER_TYPE else "torch", f"a {model.model_type}")


@cache_loader
def load_tagger(model: Model, gpu_index: int | None = 0) -> BaseTagger:
    """Return the tagger in `model`. A torch tagger runs on GPU `gpu_index` if the machine has GPUs."""
    require_tagger(model)
    if model.model_type == SMALL_TAGGER_TYPE:
        from zamler.nlp.tagger.runtime import SmallTagger

        return SmallTagger(model)
    from zamler.ml.process_group import select_device

    if model.model_type == BILSTM_CRF_TYPE:
        from zamler.nlp.tagger.baseline.bilstm_crf import BiLstmCrfTagger

        return BiLstmCrfTagger(model, select_device(gpu_index))
    from zamler.nlp.tagger.large.network import LargeTagger

    return LargeTagger(model, select_device(gpu_index))
