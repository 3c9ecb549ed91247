"""The token annotations. Each module of this package declares one, as `ANNOTATION`.

Tables, views, index parts, jobs, status rows and CQL attributes are derived from `ANNOTATIONS` whenever they are
listed. Spark's workers are other processes, which lack an entry added at run time, so only the driver may read it.
"""

import importlib
import pkgutil

from zamler.nlp.annotation import IndexedAttribute, TokenAnnotation

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
ANNOTATIONS: dict[str, TokenAnnotation] = {module.ANNOTATION.stage: module.ANNOTATION for module in _MODULES}


def get_annotations() -> list[TokenAnnotation]:
    """Return all annotations, the indexed ones first."""
    return sorted(ANNOTATIONS.values(), key=lambda annotation: not annotation.attributes)


def get_annotation_attributes() -> dict[str, IndexedAttribute]:
    """Return the CQL attributes of all annotations, by name."""
    return {name: attribute for annotation in get_annotations() for name, attribute in annotation.attributes.items()}
