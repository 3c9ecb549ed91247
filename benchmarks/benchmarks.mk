# The measurements of speed and accuracy that the docs quote.
.PHONY: bench bench-search bench-normalizer scale ratios folds paper variants normalization diacritics curves projection parsing

bench: $(VENV)/.bench  ## speed on one core; GLOVE=path/to/glove adds Stanford's trainer, and ACCURATE=directory that tagger
	$(BIN)/python -m benchmarks --data $(DATA) $(if $(GLOVE),--glove $(GLOVE)) $(if $(ACCURATE),--accurate $(ACCURATE))

bench-search: java $(VENV)/.local  ## search speed; BLACKLAB=directory/of/jars adds BlackLab
	$(BIN)/python -m benchmarks.search --corpus $(DATA)/corpus --work build/search $(if $(BLACKLAB),--blacklab $(BLACKLAB))

SCALE := $(BIN)/python -m benchmarks.scale --corpus $(DATA)/corpus --work build/scale
scale: java $(VENV)/.bench  ## every stage on synthetic libraries of 7M, 65M and 653M tokens; it needs 45 GB of disk
	for millions in 7 65 653; do $(SCALE) --millions $$millions || exit; done
	$(BIN)/python -m benchmarks.scale_plot $(foreach size,7 65 653,build/scale/lake-$(size)M.json) --out docs/images/scale.png
	$(SCALE) --millions 27 --books 1
	$(SCALE) --millions 65 --through-spark
	$(BIN)/python -m benchmarks.interfaces --corpus $(DATA)/corpus --lakes $(foreach size,7 653,build/scale/lake-$(size)M)

ratios: export JAVA_HOME := $(TWIN_JAVA_HOME)
ratios: java $(VENV)/.bench $(TWIN)/.dev  ## against Spark NLP, a self-join and one core; GLOVE=path/to/glove adds Stanford's
	$(BIN)/python -m benchmarks.ratios --data $(DATA) --work build/scale --twin $(TWIN)/bin/python $(if $(GLOVE),--glove $(GLOVE))

folds: $(VENV)/.dev  ## the ten-fold accuracy of the small tagger with no teacher
	$(BIN)/zamler evaluate $(GOLD) --folds $(FOLDS)

paper: build/real/fasttext_vectors $(VENV)/.bench  ## the paper's network with each kind of vector
	for vectors in none glove fasttext; do \
		$(BIN)/zamler evaluate $(GOLD) --folds $(FOLDS) --first $(or $(PAPER_FOLDS),1) \
			--paper --vectors $$vectors --lake build/real || exit; \
	done

build/real/fasttext_vectors: | java $(VENV)/.bench
	$(BIN)/zamler run $(DATA)/corpus --lake build/real --vectors
	$(BIN)/zamler job fasttext --lake build/real

variants: java $(VENV)/.bench  ## the accuracy and the time of the variants job
	$(BIN)/python -m benchmarks.variants --data $(DATA) --work build/variants
	for millions in 7 75; do $(SCALE) --millions $$millions --stages ingest tokenize cooccur embed variants || exit; done

normalization: $(VENV)/.bench  ## the normalisers' accuracy; Basque needs hunspell and hunspell-eu
	$(BIN)/python -m benchmarks.normalization --data $(DATA)/.. --split test

bench-normalizer: $(VENV)/.bench  ## the normaliser's speed against Phonetisaurus
	$(BIN)/python -m benchmarks.normalizer_speed --data $(DATA)/..

MARKS := $(BIN)/python -m recipes.diacritizer --data $(DATA)/..
HEBREW := $(DATA)/../hebrew
diacritics: $(VENV)/.bench  ## each language's accuracy, and the speed against plain torch
	$(MARKS) yiddish --model lib/zamler/models/yiddish-points --trained
	for language in yoruba hebrew; do $(MARKS) $$language --model build/diacritics/$$language || exit; done
	$(BIN)/python -m benchmarks.diacritics_speed build/diacritics/hebrew $(HEBREW)/jemh/FullPreModernTestCorpus.txt

curves: $(VENV)/.bench  ## the paper's experiment on Hebrew
	$(BIN)/zamler diacritize experiment $(HEBREW)/jemh/FullPreModernTrainingCorpus.txt --out build/diacritics/curves \
		--source Modern $(HEBREW)/modern --source Rabbinic $(HEBREW)/rabbinic \
		--test books $(HEBREW)/jemh/FullPreModernTestCorpus.txt --test posters $(HEBREW)/jemh/PremodernPostersTestCorpus.txt
	cp build/diacritics/curves/curves.png docs/images

projection: $(VENV)/.bench  ## a tagger and a parser for Yoruba, and their scores
	$(BIN)/python -m benchmarks.projection --data $(DATA)/../yoruba --work build/projection

parsing: $(VENV)/.bench  ## the parser against UDPipe 1
	$(BIN)/python -m benchmarks.parsing --data $(DATA) --work build/parsing
