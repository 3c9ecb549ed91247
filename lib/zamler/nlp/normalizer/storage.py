"""Serialisation of a normaliser's nested components to a model's arrays and JSON header.

A component is stored as `{stored name: [field values]}`, so the order of its fields is part of the file format.
"""

import pkgutil
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.ml.model_files import Model
from zamler.nlp.normalizer.config import MODEL_TYPE
from zamler.util.arrays import join_lines, split_lines, to_arrow_strings

# The only classes that a model file may instantiate, by their stored names, which must never change.
# They are imported on demand, because `baselines.neural` needs torch.
_COMPONENT_CLASSES = {
    "Analyser": "baselines.analyzer:MorphAnalyzer",
    "Chooser": "ranking_network:RankingNetwork",
    "Context": "context:ContextModel",
    "Dictionary": "dictionary:Dictionary",
    "EncoderDecoder": "baselines.neural:EncoderDecoder",
    "Evidence": "candidate_generator:CandidateGenerator",
    "Filtered": "dictionary:FilteredMethod",
    "FirstAnswer": "baselines.ensembles:FallbackEnsemble",
    "Lexicon": "lexicon:Lexicon",
    "Memory": "pair_lookup:PairLookupTable",
    "Ngrams": "ngrams:NgramModel",
    "Ranker": "reranker:Ranker",
    "Reranker": "reranker:Reranker",
    "Runs": "ragged_array:RaggedArray",
    "Segmented": "baselines.morphs:MorphTransducer",
    "Segmenter": "baselines.morphs:MorphSegmenter",
    "Shape": "baselines.neural:Architecture",
    "Speller": "guided_transducer:GuidedTransducer",
    "Trained": "runtime:NormalizerComponents",
    "Transducer": "transducer:Transducer",
    "Vote": "baselines.ensembles:VotingEnsemble",
}
_STORED_NAMES = {path.partition(":")[2]: stored_name for stored_name, path in _COMPONENT_CLASSES.items()}


def serialize_components(root: Any, **description: Any) -> Model:
    """Build a model from the component `root`, with `description` in its header.

    Arrays are compressed with zstd, and float32 is stored as float16.
    """
    arrays: dict[str, np.ndarray] = {}

    def store_array(values: np.ndarray) -> list[Any]:
        name = str(len(arrays))
        arrays[name] = np.frombuffer(pa.Codec("zstd", 9).compress(values.tobytes()), np.uint8)
        return [name, values.dtype.str, values.shape]

    def describe_part(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            return {"array": store_array(part.astype(np.float16) if part.dtype == np.float32 else part)}
        if isinstance(part, pa.Array):
            return {"lines": store_array(np.frombuffer(join_lines(part).encode(), np.uint8)) if len(part) else None}
        if stored_name := _STORED_NAMES.get(type(part).__name__):
            values = part if isinstance(part, tuple) else [getattr(part, field.name) for field in fields(part)]
            return {stored_name: list(map(describe_part, values))}
        if isinstance(part, dict):
            return {"named": {name: describe_part(value) for name, value in part.items()}}
        return list(map(describe_part, part)) if isinstance(part, list | tuple) else part

    parts = describe_part(root)  # also fills `arrays`
    return Model.build(MODEL_TYPE, arrays, parts=parts, **description)


def deserialize_components(model: Model) -> Any:
    """Rebuild the root component of `model`. Only the classes of `_COMPONENT_CLASSES` can be instantiated."""
    arrays = model.load_weights()

    def load_array(name: str, dtype: str, shape: list[int]) -> np.ndarray:
        content = pa.Codec("zstd").decompress(arrays[name], int(np.prod(shape)) * np.dtype(dtype).itemsize)
        values = np.frombuffer(content, dtype).reshape(shape)
        return values.astype(np.float32 if values.dtype == np.float16 else dtype)

    def build_part(description: Any) -> Any:
        if not isinstance(description, dict):
            return tuple(map(build_part, description)) if isinstance(description, list) else description
        [(tag, content)] = description.items()
        if tag == "array":
            return load_array(*content)
        if tag == "lines":
            return split_lines(load_array(*content).tobytes().decode()) if content else to_arrow_strings([])
        if tag == "named":
            return {name: build_part(value) for name, value in content.items()}
        if tag not in _COMPONENT_CLASSES:
            raise ZamlerError(f"this normaliser has an unknown component, {tag}: upgrade zamler")
        return pkgutil.resolve_name(f"{__package__}.{_COMPONENT_CLASSES[tag]}")(*build_part(content))

    return build_part(model.description["parts"])
