"""Recovery after real processes are killed or the disk fills. `make test-failures` runs these."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from deltalake import DeltaTable

import zamler
from tests.support.paths import SAMPLES
from tests.support.synthetic_library import LibraryGenerator
from zamler.lake.execution.jars import resolve_delta_jars

pytestmark = [pytest.mark.failures, pytest.mark.classic]
CHANGED_BOOKS = ("synthetic-00000", "synthetic-00001")
VIEWS = ("sentences", "tokens", "postings")
TABLE_QUERIES = {
    "documents": "SELECT * EXCLUDE (source) FROM documents",
    **{name: f"SELECT * FROM {name}" for name in ("pages", "tokenized", "vocabulary", "tagged")},
    "index": "SELECT doc_id, fingerprint, sentence_id, token_count FROM index WHERE part = 'forward'",
    **{name: f"SELECT * FROM {name}" for name in VIEWS},
}


def compute_checksum(query, lake):
    return zamler.sql(f"SELECT count(*), sum(hash(result)) FROM ({query}) result", lake).to_pylist()


def compute_checksums(lake):
    """Return a checksum of the rows that a reader sees in each table."""
    return {name: compute_checksum(query, lake) for name, query in TABLE_QUERIES.items()}


def start_run(books, lake, *options):
    command = [sys.executable, "-m", "zamler", "run", books, "--lake", lake, "--remove-missing", *options]
    return subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")


def wait_for_success(run):
    log = run.communicate()[1]
    assert run.returncode == 0, log[-3000:]
    return log


def wait_for_data_file(run, table_directory):
    """Wait until `run` has started a data file in `table_directory` that it has not yet committed."""
    before = set(table_directory.rglob("part-*"))
    while not set(table_directory.rglob("part-*")) - before:
        assert run.poll() is None, run.stderr.read()[-3000:]
        time.sleep(0.01)


def kill_processes(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture(scope="module")
def history(spark, tmp_path_factory):
    """Return the changed books, the lake before the change, and the expected checksums before and after it."""
    directory, generator = tmp_path_factory.mktemp("history"), LibraryGenerator(SAMPLES)
    books = directory / "books"
    generator.write_library(books, 400_000, seed=0)
    zamler.run(books, directory / "old", spark=spark)
    (books / "synthetic-00000.txt").unlink()
    (books / "synthetic-00001.txt").write_text(generator.generate_book(5000, seed=1))
    (books / "new.txt").write_text(generator.generate_book(300_000, seed=2))
    zamler.run(books, directory / "fresh", spark=spark)
    return books, directory / "old", compute_checksums(directory / "old"), compute_checksums(directory / "fresh")


@pytest.fixture
def lake(history, tmp_path):
    return shutil.copytree(history[1], tmp_path / "lake")


def assert_consistent(lake, history):
    """Assert that each table equals its old or its new version, except `documents`, which several stages update.

    A view of an old table has the old rows of the books that have not changed.
    """
    *_, old, fresh = history
    for name, checksum in compute_checksums(lake).items():
        if name in VIEWS and checksum not in (old[name], fresh[name]):
            assert checksum == compute_checksum(
                f"{TABLE_QUERIES[name]} WHERE doc_id NOT IN {CHANGED_BOOKS}", history[1]
            ), name
        else:
            assert name == "documents" or checksum in (old[name], fresh[name]), name


def test_lake_is_consistent_after_driver_is_killed_during_each_write(history, lake):
    for table in ("pages", "documents", "tokenized", "vocabulary", "tagged", "index"):
        with start_run(history[0], lake) as run:
            wait_for_data_file(run, lake / table)
            kill_processes([*psutil.Process(run.pid).children(recursive=True), psutil.Process(run.pid)])
        assert_consistent(lake, history)
    wait_for_success(start_run(history[0], lake))
    assert compute_checksums(lake) == history[3]


def test_run_recovers_from_kill_during_first_write_of_a_table(spark, history, tmp_path):
    with start_run(history[0], tmp_path) as run:
        wait_for_data_file(run, tmp_path / "tokenized")
        kill_processes([*psutil.Process(run.pid).children(recursive=True), psutil.Process(run.pid)])
    assert zamler.status(tmp_path).num_rows
    zamler.run(history[0], tmp_path, spark=spark)
    assert compute_checksums(tmp_path) == history[3]


def test_run_succeeds_after_executors_are_killed(history, lake, tmp_path):
    jars = os.pathsep.join(map(str, resolve_delta_jars({})))
    (tmp_path / "conf.toml").write_text(
        f'[spark]\n"spark.master" = "local-cluster[2,1,1024]"\n"spark.executor.extraClassPath" = "{jars}"'
    )
    run = start_run(history[0], lake, "--conf", tmp_path / "conf.toml")
    wait_for_data_file(run, lake / "tagged")
    descendants = psutil.Process(run.pid).children(recursive=True)
    live_processes = (
        process for process in psutil.process_iter(["cmdline"]) if process in descendants
    )  # process_iter skips dead processes
    executors = [
        process
        for process in live_processes
        if any("ExecutorBackend" in argument for argument in process.info["cmdline"] or [])
    ]
    assert executors
    kill_processes(executors)
    wait_for_success(run)
    assert compute_checksums(lake) == history[3]


def test_jvm_exit_is_reported_with_a_remedy(tmp_path):
    run = start_run(SAMPLES, tmp_path)
    wait_for_data_file(run, tmp_path / "pages")
    kill_processes(psutil.Process(run.pid).children(recursive=True))
    assert "raise the setting spark.driver.memory" in run.communicate(timeout=120)[1].splitlines()[-1]
    assert run.returncode == 1


def test_sigint_logs_one_line_and_the_next_run_finishes(history, lake):
    run = start_run(history[0], lake)
    wait_for_data_file(run, lake / "tagged")
    for process in [psutil.Process(run.pid), *psutil.Process(run.pid).children()]:  # the terminal's process group
        process.send_signal(signal.SIGINT)
    log = run.communicate(timeout=300)[1]
    assert run.returncode == 130
    assert log.splitlines()[-1].startswith("interrupted; the lake is consistent"), log
    assert "Traceback" not in log
    assert "Exception" not in log
    assert_consistent(lake, history)
    wait_for_success(start_run(history[0], lake))
    assert compute_checksums(lake) == history[3]


def test_full_disk_is_reported_and_the_next_run_finishes(history, tmp_path):
    disk, size = tmp_path / "disk", sum(path.stat().st_blocks * 512 for path in history[1].rglob("*"))
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={size + 1_500_000}", "tmpfs", disk], check=False
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        lake = shutil.copytree(history[1], disk / "lake")
        run = start_run(history[0], lake)
        assert "the disk is full" in run.communicate()[1].splitlines()[-1]
        assert run.returncode == 1
        assert_consistent(lake, history)
        subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)
        wait_for_success(start_run(history[0], lake))
        assert compute_checksums(lake) == history[3]
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_second_concurrent_run_waits_for_the_first(history, lake):
    logs = [wait_for_success(run) for run in [start_run(history[0], lake), start_run(history[0], lake)]]
    assert sum("waiting for another run" in log for log in logs) == 1
    assert compute_checksums(lake) == history[3]


def test_thirty_incremental_runs_leave_at_most_five_files_per_table(spark, tmp_path):
    books, generator = tmp_path / "books", LibraryGenerator(SAMPLES)
    books.mkdir()
    spark.conf.set("spark.sql.shuffle.partitions", "200")
    try:
        for number in range(30):
            (books / f"{number}.txt").write_text(generator.generate_book(200, seed=number))
            zamler.run(books, tmp_path / "lake", spark=spark)
    finally:
        spark.conf.set("spark.sql.shuffle.partitions", "2")
    assert max(len(DeltaTable(log.parent).file_uris()) for log in tmp_path.glob("lake/*/_delta_log")) <= 5
    zamler.run(books, tmp_path / "fresh", spark=spark)
    assert compute_checksums(tmp_path / "lake") == compute_checksums(tmp_path / "fresh")
