"""Running the code examples of the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import zamler
from tests.support.paths import ROOT


def read_code_blocks(page, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no {language} block"
    return blocks


def count_research_question_hits(lake):
    """Return the (CQL, SQL) hit counts of each research question in the tutorial."""
    patterns, (near, *queries) = (
        read_code_blocks(ROOT / "docs/tutorial/questions.md", language) for language in ("cql", "sql")
    )
    return [
        (zamler.search(pattern, lake).count(), sum(zamler.sql(f"{near} {query}", lake)["hits"].to_pylist()))
        for pattern, query in zip(patterns, queries, strict=True)
    ]


def run_shell(script, working_directory, **variables):
    """Run `script` in bash with this Python environment activated, as a user would."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK_", "PYTHONPATH"))}
    environment = inherited | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment |= {name: str(value) for name, value in variables.items()}
    command = ["bash", "-euo", "pipefail", "-c", script]
    return subprocess.run(
        command, cwd=working_directory, env=environment, capture_output=True, encoding="utf-8", check=False
    )


def run_shell_checked(script, working_directory, **variables):
    """Call `run_shell`, and fail with the output if the exit status is not zero."""
    result = run_shell(script, working_directory, **variables)
    assert result.returncode == 0, f"{script}\n{result.stdout[-3000:]}\n{result.stderr[-6000:]}"
    return result
