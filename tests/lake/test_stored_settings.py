"""A lake keeps its settings and models, and one of format 1 migrates."""

import shutil

import pytest
from deltalake import DeltaTable

from tests.lake.builders import build_lake, copy_model, derive_books, derive_table, open_lake, use_format_1
from tests.stages.delta_log import clean_up_logs
from zamler.errors import ZamlerError
from zamler.lake import tables
from zamler.lake.lake import StageSpec
from zamler.lake.staleness import get_staleness
from zamler.lake.stored_settings import expand_reset_keys, read_configured_keys
from zamler.ml.model_files import DIACRITICS_MODEL, Model
from zamler.settings import LakeSettings, Settings, load_settings
from zamler.stages.ingest import Ingest
from zamler.stages.lake_models import select_model
from zamler.stages.pipeline import build_pipeline
from zamler.stages.preparation import prepare_lake
from zamler.stages.registry import get_stages
from zamler.stages.sample import Sample
from zamler.stages.tag import select_tagger

ABBREVIATED = StageSpec("tokenize", tables.PAGES, {"version": 1, "abbreviations": ["אָפּ"]})


@pytest.fixture(scope="module")
def custom_tagger():
    return copy_model("yiddish")


def prepare_run(directory, conf=None, reset=(), model=None, settings=None):
    """Do what a run does before its first stage. Return the effective settings and the reopened lake."""
    lake, reset_keys = open_lake(directory), expand_reset_keys([*reset, *read_configured_keys(conf)])
    stages = build_pipeline(Ingest(books="books"), model=model)
    settings = prepare_lake(lake, stages, settings or load_settings(conf), reset_keys)
    lake.save_settings()
    lake = open_lake(directory)
    lake.files_uri = settings.lake.files
    return settings, lake


def get_tagger(lake):
    return select_tagger(lake, None)[1]


def test_setting_holds_until_it_is_given_again_or_reset(tmp_path):
    lake, conf = tmp_path / "lake", tmp_path / "conf.toml"
    conf.write_text('[tokenize]\nabbreviations = ["אָפּ"]\n[embed]\ndimensions = 32\npasses = 2\nthreads = 1')
    prepare_run(lake, conf)
    clean_up_logs(lake)
    conf.write_text('[embed]\npasses = 25\n[spark]\n"spark.hadoop.fs.s3a.secret.key" = "secret"')
    prepare_run(lake, conf)
    settings, reopened = prepare_run(lake)
    assert (settings.tokenize.abbreviations, settings.embed.passes, settings.embed.threads) == (("אָפּ",), 25, None)
    assert reopened.settings == {"embed.dimensions": 32, "tag.model": "yiddish", "tokenize.abbreviations": ["אָפּ"]}
    prepare_run(lake, reset=["embed", "tokenize.abbreviations"])
    assert prepare_run(lake)[0] == Settings()


def test_invalid_reset_key_and_conflicting_settings_are_named(tmp_path):
    with pytest.raises(ZamlerError, match=r"not 'embed\.dimension'"):
        expand_reset_keys(["embed.dimension"])
    (conf := tmp_path / "conf.toml").write_text("[fasttext]\nshortest = 5")
    prepare_run(tmp_path / "lake", conf)
    conf.write_text("[fasttext]\nlongest = 4")
    with pytest.raises(ZamlerError, match="`shortest` is more than `longest`"):
        prepare_run(tmp_path / "lake", conf)


def test_job_with_an_output_stores_nothing(tmp_path):
    lake = open_lake(tmp_path)
    prepare_lake(lake, [Sample(out="gold.conllu")], Settings(lake=LakeSettings("files")), ())
    lake.save_settings()
    assert not list(tmp_path.iterdir())


def test_concurrent_jobs_keep_each_others_settings(tmp_path):
    prepare_run(tmp_path)
    lakes = {"embed.passes": open_lake(tmp_path), "train.epochs": open_lake(tmp_path)}
    for key, lake in lakes.items():
        lake.settings[key], lake.is_storing_settings = 3, True
    for lake in lakes.values():
        lake.save_settings()
    assert open_lake(tmp_path).settings == {"tag.model": "yiddish", **dict.fromkeys(lakes, 3)}


@pytest.mark.parametrize("revert", [{"model": "fast"}, {"reset": ["tag.model"]}], ids=["bundled name", "reset"])
def test_tagger_outlives_its_directory_until_another_is_requested(tmp_path, custom_tagger, revert):
    custom_tagger.save(tmp_path / "mine")
    prepare_run(tmp_path / "lake", model=str(tmp_path / "mine"))
    shutil.rmtree(tmp_path / "mine")
    lake = shutil.move(tmp_path / "lake", tmp_path / "moved")
    assert get_tagger(prepare_run(lake)[1]) == custom_tagger
    prepare_run(lake, settings=Settings(lake=LakeSettings(str(tmp_path / "files"))))
    shutil.rmtree(lake / "files")
    assert get_tagger(prepare_run(lake)[1]) == custom_tagger
    shutil.rmtree(tmp_path / "files")
    with pytest.raises(ZamlerError, match="is missing: restore it"):
        prepare_run(lake)
    prepare_run(lake, **revert)
    assert get_tagger(prepare_run(lake)[1]) == Model.load()


@pytest.mark.parametrize("is_record_lost", [False, True])
def test_format_1_lake_migrates_with_its_models(tmp_path, is_record_lost):
    points = copy_model(DIACRITICS_MODEL)
    spec = StageSpec("diacritize", tables.TOKENIZED, {"model": points.digest, "own": True})
    with use_format_1():
        derive_books(build_lake(tmp_path), tables.get_table("diacritized"), spec)
    points.save(tmp_path / f"files/models/diacritize-{points.digest}")
    if is_record_lost:
        clean_up_logs(tmp_path)
    prepare_run(tmp_path)
    clean_up_logs(tmp_path)

    lake = prepare_run(tmp_path)[1]
    assert lake.settings["tag.model"] == "yiddish"
    assert select_model(lake, get_stages()["diacritize"].model_role, None)[1] == points
    assert not lake.diff_table(tables.get_table("diacritized"), spec)
    assert lake.reader.get_record(tables.get_table("diacritized"))["settings"] == spec.settings
    for table in lake.reader.list_tables():
        assert DeltaTable(tmp_path / table.name).metadata().configuration["zamler.format"] == "2"
        assert get_staleness(lake.reader, table) is None


def test_format_1_lake_migrates_with_its_settings(tmp_path):
    with use_format_1():
        build_lake(tmp_path, tokenize=ABBREVIATED)
        derive_table(tmp_path, tables.INVENTORY, StageSpec("ingest", settings={"encoding": "cp1255"}))
        derive_table(tmp_path, tables.VECTORS, StageSpec("embed", settings={"dimensions": 32, "passes": 25}))
    assert prepare_run(tmp_path)[1].settings == {
        "embed.dimensions": 32,
        "ingest.encoding": "cp1255",
        "tag.model": "yiddish",
        "tokenize.abbreviations": ["אָפּ"],
    }


@pytest.mark.parametrize("is_record_lost", [False, True])
def test_format_1_lake_is_not_retagged_without_its_model(tmp_path, custom_tagger, is_record_lost):
    with use_format_1():
        build_lake(tmp_path, tag=StageSpec("tag", tables.TOKENIZED, {"model": custom_tagger.digest}))
    if is_record_lost:
        clean_up_logs(tmp_path)
    with pytest.raises(ZamlerError, match="no copy of the model that made its table tagged"):
        prepare_run(tmp_path)
    assert open_lake(tmp_path).reader.get_state(tables.TAGGED).format == 1
    custom_tagger.save(tmp_path / "files/models/tagger")
    assert get_tagger(prepare_run(tmp_path)[1]) == custom_tagger


def test_lost_abbreviations_are_not_replaced_by_the_default(tmp_path):
    with use_format_1():
        build_lake(tmp_path, tokenize=ABBREVIATED)
    clean_up_logs(tmp_path)
    with pytest.raises(ZamlerError, match="--reset tokenize"):
        prepare_run(tmp_path)
    assert prepare_run(tmp_path, reset=["tokenize"])[0] == Settings()


@pytest.mark.parametrize("is_record_lost", [False, True])
def test_released_lake_migrates_without_a_changed_row(released, tmp_path, is_record_lost):
    lake = shutil.copytree(released / "local-lake", tmp_path / "lake")
    data_files = set(lake.glob("*/**/part-*.parquet"))
    if is_record_lost:
        clean_up_logs(lake)
    prepare_run(lake, released / "settings.toml" if is_record_lost else None)
    clean_up_logs(lake)

    settings, reopened = prepare_run(lake)
    configured = load_settings(released / "settings.toml")
    assert (settings.tokenize, settings.cooccur) == (configured.tokenize, configured.cooccur)
    assert reopened.settings["parse.model"].startswith("models/parse-")
    assert {path.parent.name for path in set(lake.glob("*/**/part-*.parquet")) ^ data_files} == {"lake_settings"}
    for table in reopened.reader.list_tables():
        assert get_staleness(reopened.reader, table) is None or (is_record_lost and not table.book_row_filter), (
            table.name
        )
