"""The parser's model file, which embeds the tagger whose tags the parser was trained on."""

from zamler.ml.model_files import Model, check_model_output
from zamler.nlp.tagger.constants import SMALL_TAGGER_TYPE

PARSER_TYPE = "dependency-parser"


def extract_tagger(model: Model) -> Model:
    """Return the tagger that `model` embeds if it is a parser, and otherwise `model` itself."""
    return Model(model.load_weights()["tagger"].tobytes()) if model.model_type == PARSER_TYPE else model


def check_parser_outputs(output_directory: str, overwrite: bool) -> None:
    """Check the paths that `save_parser_and_tagger` writes."""
    check_model_output(f"{output_directory}/parser", [PARSER_TYPE], overwrite)
    check_model_output(f"{output_directory}/tagger", [SMALL_TAGGER_TYPE], overwrite)


def save_parser_and_tagger(parser: Model, output_directory: str) -> None:
    """Save `parser` and its embedded tagger in the subdirectories `parser` and `tagger` of `output_directory`."""
    parser.save(f"{output_directory}/parser")
    extract_tagger(parser).save(f"{output_directory}/tagger")
