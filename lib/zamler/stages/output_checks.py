"""The checks of the `--out` of the jobs, and of `zamler teach`, which runs three of them."""

import re
from collections.abc import Iterable

from zamler.errors import ZamlerError
from zamler.ml.model_files import DISTILLED_TAGGER_TYPE, check_model_output
from zamler.nlp.tagger.constants import BILSTM_CRF_TYPE, ENCODER_TYPE, LARGE_TAGGER_TYPE, SMALL_TAGGER_TYPE
from zamler.util import files
from zamler.util.outputs import check_output_directory

_MODEL_TYPES = {
    "train": (SMALL_TAGGER_TYPE, BILSTM_CRF_TYPE),
    "pretrain": (ENCODER_TYPE,),
    "finetune": (LARGE_TAGGER_TYPE,),
    "distill": (DISTILLED_TAGGER_TYPE,),
}
_SPARK_OUTPUT_NAME = re.compile(r"\.?(part-\d+-.*\.parquet|_SUCCESS|_(started|committed)_\w+)(\.crc)?|_temporary")


def check_training_output(stage_name: str, directory: str, overwrite: bool) -> None:
    """Raise `ZamlerError` unless the training stage `stage_name` may save its model in `directory`."""
    check_model_output(directory, _MODEL_TYPES[stage_name], overwrite)


def check_teach_outputs(output_directory: str, split_names: Iterable[str], overwrite: bool) -> None:
    """Check the paths at which `zamler teach` saves the encoder and the models of `split_names`."""
    check_training_output("pretrain", f"{output_directory}/encoder", overwrite)
    for name in split_names:
        check_training_output("finetune", f"{output_directory}/{name}/accurate", overwrite)
        check_training_output("distill", f"{output_directory}/{name}/fast", overwrite)


def check_hits_output(directory: str, overwrite: bool) -> None:
    """Raise `ZamlerError` unless Spark may delete `directory` and write the hits of a search there.

    Earlier hits may answer another query, so they need `overwrite`. It never allows the deletion of other files.
    """
    check_output_directory(directory)
    names = files.list_directory(directory)
    if other_names := [name for name in names if not _SPARK_OUTPUT_NAME.fullmatch(name)]:
        raise ZamlerError(f"{directory} exists and contains {other_names[0]}; the hits need a directory of their own")
    if not overwrite and any(name.startswith("part-") for name in names):
        raise ZamlerError(f"{directory} exists; choose another path, or pass --overwrite to replace it")
