"""A model of a user's library and of the jobs run on its lake, with the operations that change them."""

import itertools
import random
import textwrap
from pathlib import Path

import zamler
from tests.stages.delta_log import clean_up_logs
from tests.support.stages import run_steps
from tests.text.synthetic_texts import generate_text, simulate_scan
from zamler.lake.backend import select_backend
from zamler.lake.stored_settings import read_configured_keys
from zamler.settings import load_settings
from zamler.stages.ingest import Ingest
from zamler.stages.pipeline import build_pipeline, run_stages
from zamler.stages.registry import get_stages
from zamler.stages.tokenize import Tokenize

FILE_OPERATIONS = ("add", "edit", "rename", "move", "move_library", "copy", "reprint", "remove", "correct_year")
ANNOTATION_OPERATIONS = ("normalize", "diacritize", "retag", "retokenize")
MAINTENANCE_OPERATIONS = ("vacuum", "clean_logs")
OPERATIONS = (*FILE_OPERATIONS, *ANNOTATION_OPERATIONS, *MAINTENANCE_OPERATIONS)
_DIRECTORIES = ("", "shelf", "shelf/ייִדיש", "it's new")
_NAMES = ("alef", "beys", "giml", "daled", "hey", "vov", "מעשׂה", "a b")  # few, so that vacated paths are reused
_YEARS = ("", 1890, 1910, 1910, 1930)
_ABBREVIATIONS = ("מאַרק", "בוך", "ביכער")


class LakeModel:
    """Each operation changes the files or the lake, and records the change in the model's attributes."""

    def __init__(self, seed, directory, lake, spark, models, backend_factory=select_backend):
        self.random = random.Random(seed)
        self.directory, self.lake, self.spark, self.models = directory, lake, spark, models
        self.backend_factory = backend_factory  # of `lake`; a fresh lake has the default backend
        self.library = directory / "library"
        self.years = {}  # by path under `library`, for every book
        self.tagger_model, self.abbreviations, self.annotations = None, [], {}
        self._numbers = itertools.count()

    def apply_operation(self, operation):
        getattr(self, f"_apply_{operation}")()

    def update_lake(self):
        """Run the pipeline with no model and no setting but `lake.files`, so that the stored ones must apply."""
        self._write_catalog()
        self._run_stages(build_pipeline(Ingest(books=str(self.library), remove_missing=True)))

    def build_fresh_lake(self, lake):
        conf = self._write_conf(self.directory / f"files-{next(self._numbers)}", self.abbreviations)
        zamler.run(self.library, lake, model=self.tagger_model, conf=conf, spark=self.spark)
        run_steps(self.annotations | {"index": {}}, lake, load_settings(conf), self.spark)

    def _run_job(self, stage, **options):
        self._run_stages([get_stages()[stage](**options)])

    def _run_stages(self, stages, abbreviations=None):
        conf = self._write_conf(self.directory / "files", abbreviations)
        reset_keys = read_configured_keys(conf)
        run_stages(stages, self.lake, load_settings(conf), self.spark, reset_keys, self.backend_factory)

    def _write_conf(self, files_directory, abbreviations=None):
        text = f'[lake]\nfiles = "{files_directory}"\n'
        if abbreviations is not None:
            text += f"[tokenize]\nabbreviations = {abbreviations}\n"
        (self.directory / "conf.toml").write_text(text)
        return self.directory / "conf.toml"

    def _write_catalog(self):
        records = "".join(f"{path},{year}\n" for path, year in self.years.items())
        (self.library / "catalog.csv").write_text(f"file,year\n{records}")

    def _choose_book(self):
        return self.random.choice(sorted(self.years))

    def _choose_free_path(self, directories=_DIRECTORIES, names=_NAMES):
        paths = [Path(directory, f"{name}.txt") for directory in directories for name in names]
        free_paths = [path for path in paths if path not in self.years]
        path = self.random.choice(free_paths) if free_paths else self._choose_free_path()
        (self.library / path).parent.mkdir(parents=True, exist_ok=True)
        return path

    def _generate_pages(self):
        texts = (generate_text(self.random.random(), self.random.randint(100, 250)) for _ in range(2))
        return "\f".join(textwrap.fill(text, 60) for text in texts)

    def _create_book(self, text):
        path = self._choose_free_path()
        (self.library / path).write_text(text)
        self.years[path] = self.random.choice(_YEARS)

    def _move_book(self, path, new_path):
        (self.library / path).rename(self.library / new_path)
        self.years[new_path] = self.years.pop(path)

    def _apply_add(self):
        self._create_book(self._generate_pages())

    def _apply_edit(self):
        path = self.library / self._choose_book()
        text, pages = path.read_text(), self._generate_pages()
        path.write_text(self.random.choice([pages, f"{pages}\f{text}", text.replace(" ", " נײַ ", 1)]))

    def _apply_rename(self):
        path = self._choose_book()
        self._move_book(path, self._choose_free_path(directories=[path.parent]))

    def _apply_move(self):
        path = self._choose_book()
        self._move_book(path, self._choose_free_path(names=[path.stem]))

    def _apply_move_library(self):
        self.library = self.library.rename(self.directory / f"library-{next(self._numbers)}")

    def _apply_copy(self):
        self._create_book((self.library / self._choose_book()).read_text())

    def _apply_reprint(self):
        self._create_book(simulate_scan((self.library / self._choose_book()).read_text(), 0.01, self.random.random()))

    def _apply_remove(self):
        if len(self.years) == 1:
            self._apply_add()
        path = self._choose_book()
        (self.library / path).unlink()
        del self.years[path]

    def _apply_correct_year(self):
        path = self._choose_book()
        self.years[path] = self.random.choice([year for year in _YEARS if year != self.years[path]])

    def _annotate_lake(self, stage, **arguments):
        self.annotations[stage] = arguments
        self._run_job(stage, **arguments)

    def _apply_normalize(self):
        self._annotate_lake("normalize")

    def _apply_diacritize(self):
        self._annotate_lake("diacritize")

    def _apply_parse(self):
        self._annotate_lake("parse", model=str(self.models["parser"]))

    def _apply_retag(self):
        self.tagger_model = "fast" if self.tagger_model == self.models["tagger"] else self.models["tagger"]
        self._run_job("tag", model=str(self.tagger_model))

    def _apply_retokenize(self):
        self.abbreviations = [self.random.choice([word for word in _ABBREVIATIONS if [word] != self.abbreviations])]
        self._run_stages([Tokenize()], self.abbreviations)

    def _apply_vacuum(self):
        self._run_job("vacuum", keep_hours=0)

    def _apply_clean_logs(self):
        root = self.lake
        if isinstance(root, str):
            description = dict(self.spark.sql(f"DESCRIBE SCHEMA {root}").collect())
            root = Path(description["Location"].removeprefix("file:"))
        assert (root / "documents/_delta_log").is_dir()
        clean_up_logs(root)
