"""The list of all stages."""

from zamler.nlp.annotations import get_annotations
from zamler.stages.annotation import build_annotation_stage
from zamler.stages.cooccur import Cooccur
from zamler.stages.distill import Distill
from zamler.stages.duplicates import Duplicates
from zamler.stages.embed import Embed
from zamler.stages.fasttext import FastText
from zamler.stages.finetune import Finetune
from zamler.stages.index import Index
from zamler.stages.ingest import Ingest
from zamler.stages.pretrain import Pretrain
from zamler.stages.project import Project
from zamler.stages.sample import Sample
from zamler.stages.search import SearchExport
from zamler.stages.stage import Stage
from zamler.stages.tag import Tag
from zamler.stages.tokenize import Tokenize
from zamler.stages.train import Train
from zamler.stages.treebank import Treebank
from zamler.stages.vacuum import Vacuum
from zamler.stages.variants import Variants


def get_annotation_stages() -> list[type[Stage]]:
    """Return a stage for each `TokenAnnotation` that is registered now."""
    return [build_annotation_stage(annotation, Index) for annotation in get_annotations()]


def get_stages() -> dict[str, type[Stage]]:
    """Return every stage by name, in the order of `zamler job --help`."""
    stages: list[type[Stage]] = [
        *(Ingest, Tokenize, Cooccur, Embed, FastText, Treebank, Train, Pretrain, Finetune, Distill, Tag),
        *get_annotation_stages(),
        *(Project, Index, SearchExport, Sample, Duplicates, Variants, Vacuum),
    ]
    return {stage.name: stage for stage in stages}
