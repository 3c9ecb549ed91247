import re

from tests.support.docs import run_shell_checked
from tests.support.paths import ROOT


def list_targets():
    return re.findall(r"^  ([a-z-]+) ", run_shell_checked("make --no-print-directory help", ROOT).stdout, re.MULTILINE)


def test_help_lists_every_target_that_the_docs_name():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("lib/zamler/models/*/README.md")]
    documented = {target for page in pages for target in re.findall(r"`make ([a-z-]+)[` ]", page.read_text())}
    assert {"test", "teach", "bench"} <= documented <= set(list_targets())


def test_only_overwrite_targets_write_bundled_models():
    for target in set(list_targets()) - {"test"}:  # a dry run of `test` would still run make recursively
        commands = run_shell_checked(f"make --dry-run {target}", ROOT).stdout
        writes_model = re.search(r"lib/zamler/models/(?![\w-]+ --trained)", commands)
        assert bool(writes_model) == target.startswith("overwrite-bundled-"), target
