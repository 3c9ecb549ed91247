# How each bundled model is trained. A recipe writes under build/; only an overwrite-bundled-* target ships the result.
GOLD := $(DATA)/ppchy/converted
FOLDS := $(DATA)/ppchy/folds.tsv
TRAINED := build/models
BUNDLED := lib/zamler/models

.PHONY: teach spelling variant-scorer normalizer points overwrite-bundled-tagger overwrite-bundled-transliterator
.PHONY: overwrite-bundled-variant-scorer overwrite-bundled-normalizer overwrite-bundled-diacritizer

# With a GPU:  make teach RECIPE= FIRST=10
RECIPE ?= --conf conf/teach-cpu.toml
FIRST ?= 3
# 304.txt repeats a story of IntSaYT.
SCORED_ON := $(DATA)/pairs $(addprefix $(DATA)/corpus/,in-geveb tatoeba yehoyesh-tanakh sholem-aleichem/304.txt)
teach: $(VENV)/.bench  ## train and score both taggers
	$(BIN)/zamler teach $(GOLD) $(DATA)/corpus --leave-out $(SCORED_ON) --folds $(FOLDS) --first $(FIRST) \
		--out build/teach $(RECIPE)
	$(BIN)/python -m benchmarks.robustness --data $(DATA) --models build/teach

.PHONY: labels
labels: $(VENV)/.local  ## rebuild the model-labelled gold and test sets; TOKENS=N keeps the first N training tokens
	$(BIN)/python -m recipes.labels --data $(DATA) --out build/labels $(if $(TOKENS),--tokens $(TOKENS))

WORD_LISTS := yivo-wordlist/voc.txt finkel-pos/FinkelGlossUnambiguous.tsv unimorph/yid.tsv isof/pairs.tsv
spelling: $(VENV)/.bench  ## train the transliterator
	$(BIN)/zamler learn-spelling $(DATA)/corpus --words $(addprefix $(DATA)/lexicons/,$(WORD_LISTS)) \
		--out $(TRAINED)/yiddish-translit

variant-scorer: java $(VENV)/.bench  ## train the scorer of variants
	$(BIN)/python -m benchmarks.variants --data $(DATA) --work build/variants --tuning
	$(BIN)/python -m recipes.variant_scorer --data $(DATA) --lake build/variants/lake --out $(TRAINED)/variants

normalizer: $(VENV)/.bench  ## train the normaliser; VARIANTS=file adds mined variants
	$(BIN)/python -m recipes.normalizer --data $(DATA) $(if $(VARIANTS),--variants $(VARIANTS)) \
		--out $(TRAINED)/yiddish-normalize

points: $(VENV)/.bench  ## train the Yiddish diacritiser
	$(BIN)/python -m recipes.diacritizer --data $(DATA)/.. yiddish --model $(TRAINED)/yiddish-points --split dev

overwrite-bundled-tagger:  ## ship the fast tagger that `teach` trained
	cp build/teach/final/fast/model.safetensors $(BUNDLED)/yiddish

overwrite-bundled-transliterator:  ## ship the model that `spelling` trained
	cp $(TRAINED)/yiddish-translit/model.safetensors $(BUNDLED)/yiddish-translit

overwrite-bundled-variant-scorer:  ## ship the model that `variant-scorer` trained
	cp $(TRAINED)/variants/model.safetensors $(BUNDLED)/variants

overwrite-bundled-normalizer:  ## ship the model that `normalizer` trained
	cp $(TRAINED)/yiddish-normalize/model.safetensors $(BUNDLED)/yiddish-normalize

overwrite-bundled-diacritizer:  ## ship the model that `points` trained
	cp $(TRAINED)/yiddish-points/model.safetensors $(BUNDLED)/yiddish-points
