"""Clean installs outside the checkout. `make test-package` runs these, on what is committed."""

import sys

import pytest

from tests.support.docs import read_code_blocks, run_shell_checked
from tests.support.paths import ROOT, SAMPLES

pytestmark = pytest.mark.package
COUNT_QUERY = "SELECT count(*) > 0 AS found FROM postings WHERE tag = 'RP~VBN'"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_zamler_runs_the_pipeline(tmp_path, source):
    run_shell_checked(f"{sys.executable} -m venv env", tmp_path)
    if source == "wheel":
        run_shell_checked(f"env/bin/pip wheel --quiet --no-deps '{ROOT}'", tmp_path)
    url = next(tmp_path.glob("zamler-*.whl")).as_uri() if source == "wheel" else f"git+file://localhost{ROOT}"

    run_shell_checked(f"env/bin/pip install --quiet 'zamler @ {url}'", tmp_path)
    assert not list(tmp_path.glob("env/lib/*/site-packages/pyspark")), "it would replace a cluster's own Spark"
    assert run_shell_checked("echo 'ער קומט' | env/bin/zamler tag", tmp_path).stdout == "ער\tPRO\nקומט\tVBF\n\n"
    assert run_shell_checked("echo 'שבת פאר' | env/bin/zamler translit", tmp_path).stdout == "shabes far\n"
    assert list(tmp_path.glob("env/lib/*/site-packages/zamler/web/page/index.html"))

    run_shell_checked(f"env/bin/pip install --quiet 'zamler[local] @ {url}'", tmp_path)
    run_shell_checked(f"env/bin/zamler run '{SAMPLES}' --lake lake --vectors", tmp_path)
    assert (
        run_shell_checked(f'env/bin/zamler sql --lake lake --format csv "{COUNT_QUERY}"', tmp_path).stdout
        == "found\nTrue\n"
    )
    assert int(run_shell_checked("env/bin/zamler search --lake lake bukh --count", tmp_path).stdout) > 0


def test_the_demo_in_a_fresh_clone_needs_no_compiler_torch_or_data(tmp_path):
    run_shell_checked(f"git clone --quiet '{ROOT}' zamler", tmp_path)
    demo = read_code_blocks(ROOT / "README.md", "sh")[0].splitlines()[0]
    # Without pip's cache, which may hold a wheel that was compiled earlier.
    no_compiler = {"CC": "false", "CXX": "false", "PIP_NO_CACHE_DIR": 1}
    result = run_shell_checked(demo, tmp_path / "zamler", XDG_CACHE_HOME=tmp_path / "cache", **no_compiler)
    assert "RP~VBN" in result.stdout
    assert "warning" not in result.stderr.lower()
    assert not list(tmp_path.glob("zamler/.venv/lib/*/site-packages/torch"))
    run_shell_checked(".venv/bin/pip install --quiet -r requirements.txt", tmp_path / "zamler")
    assert run_shell_checked("git status --short", tmp_path / "zamler").stdout == ""
