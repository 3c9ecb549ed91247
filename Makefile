PYTHON ?= python3
TWIN_PYTHON ?= python3.11
# Spark 3.5 does not run on Java 25.
TWIN_JAVA_HOME ?= $(firstword $(wildcard /usr/lib/jvm/*-17-* /Library/Java/JavaVirtualMachines/*17*/Contents/Home) $(JAVA_HOME))
DATA ?= ../shared/data/yiddish
VENV := .venv
TWIN := .venv-twin
BIN := $(VENV)/bin

.PHONY: demo help test test-spark test-rest lint
.PHONY: test-corpus test-connect test-oracle test-failures test-lifecycle test-package test-yarn test-twin

demo: java $(VENV)/.local  ## the sample books through every stage but train
	$(BIN)/zamler run samples/books --lake build/demo --vectors --conf conf/demo.toml
	$(BIN)/zamler sql --lake build/demo 'SELECT doc_id, title, token_count FROM documents ORDER BY doc_id'
	$(BIN)/zamler sql --lake build/demo 'SELECT tag, count(*) AS n FROM tokens GROUP BY tag ORDER BY n DESC, tag LIMIT 8'
	$(BIN)/zamler sql --lake build/demo "SELECT roman, tag, doc_id, word FROM postings JOIN vocabulary USING (word) \
		WHERE tag_part = 'RP' ORDER BY doc_id, sentence_id, position LIMIT 8"
	$(BIN)/zamler search --lake build/demo '[tag="ADJ"] [tag="N"]' --context 3 --limit 8

help:  ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { if (file != FILENAME) print "\n" (file = FILENAME); printf "  %-34s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# Two at a time, as each suite spends much of its time waiting for one process. Idle threads must then not spin.
export OMP_WAIT_POLICY := passive
# The tests start hundreds of Python processes, and each would compile zamler again.
unexport PYTHONDONTWRITEBYTECODE
test: java $(VENV)/.dev  ## the tests, with real Spark, Delta, Horovod and Chromium
	@$(MAKE) --no-print-directory --jobs 2 test-spark test-rest

test-spark: $(VENV)/.horovod
	$(BIN)/pytest tests/stages tests/deploy

test-rest: browser
	$(BIN)/pytest --ignore tests/stages --ignore tests/deploy -p no:cacheprovider

lint: $(VENV)/.dev  ## ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-corpus: java $(VENV)/.horovod  ## every stage on the real corpus
	$(BIN)/pytest -m corpus

test-connect: java $(VENV)/.dev  ## the stages' tests again, over Spark Connect on a lake in a catalog
	$(BIN)/pytest tests/stages --connect -m 'not (classic or corpus or oracle or failures or lifecycle)'

test-oracle: java $(VENV)/.dev  ## many more random queries against the brute-force oracle, locally and on Spark
	$(BIN)/pytest -m oracle

test-failures: java $(VENV)/.dev  ## killed processes, a full disk, two runs at once, thirty small runs
	$(BIN)/pytest -m failures

test-lifecycle: java $(VENV)/.dev  ## long random sequences of changes to a lake, on each backend
	$(BIN)/pytest -m lifecycle
	$(BIN)/pytest tests/stages --connect -m 'lifecycle and not classic'

test-package: java $(VENV)/.dev  ## clean installs from a wheel and from git, and the demo in a fresh clone
	$(BIN)/pytest -m package

test-yarn: java $(VENV)/.dev  ## a real YARN and HDFS on loopback
	$(BIN)/pytest -m yarn

test-twin: export JAVA_HOME := $(TWIN_JAVA_HOME)
test-twin: java browser $(TWIN)/.horovod  ## the twin of Databricks 15.4 LTS ML, with Petastorm and Spark NLP
	$(TWIN)/bin/pytest
	$(TWIN)/bin/pytest tests/stages --catalog -m 'not (classic or corpus or oracle or failures or lifecycle)'
	$(TWIN)/bin/pytest -m spark_nlp

include recipes/training.mk benchmarks/benchmarks.mk

.PHONY: browser
# For the search page's tests: the system's browser, or else Playwright's own.
browser: | $(VENV)/.dev
	@for name in "$$BROWSER" chromium chromium-browser google-chrome; do command -v "$$name" >/dev/null && exit; done; \
	if [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null; \
	then :; else $(BIN)/playwright install chromium; fi

.PHONY: java
java:
	@command -v "$${JAVA_HOME:+$$JAVA_HOME/bin/}java" >/dev/null \
		|| { echo "zamler: Spark needs Java 17 or later: install it, or set JAVA_HOME" >&2; exit 1; }

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# PYENV_VERSION overrides .python-version where pyenv provides the interpreter.
$(TWIN)/bin/python:
	PYENV_VERSION=3.11 $(TWIN_PYTHON) -m venv $(TWIN)

$(VENV)/.local: EXTRAS := local
$(VENV)/.dev: EXTRAS := connect,hdfs,teach,vectors,notebook,dev
$(VENV)/.bench: EXTRAS := local,teach,vectors,project,bench
$(VENV)/.local $(VENV)/.dev $(VENV)/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
	@touch $@

$(TWIN)/.dev: pyproject.toml deploy/twin/requirements.txt | $(TWIN)/bin/python
	$(TWIN)/bin/python -m pip install --quiet --requirement deploy/twin/requirements.txt --editable '.[hdfs,teach,vectors,notebook,dev]'
	@touch $@

%/.horovod: %/.dev
	deploy/horovod/install.sh $*/bin/python
	@touch $@
