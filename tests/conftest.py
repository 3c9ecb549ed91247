import json
import subprocess
import sys

import pytest
from hypothesis import settings

from tests.support.paths import DATA, ROOT
from zamler.formats.annotated.gold import read_gold

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="use Spark Connect, and lakes named catalog.schema")
    parser.addoption("--catalog", action="store_true", help="use lakes named catalog.schema in a classic session")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"the Yiddish data is not at {DATA}")
    return DATA


@pytest.fixture(scope="session")
def ppchy(data):
    return read_gold(str(data / "ppchy/converted"))


@pytest.fixture(scope="session")
def corpus(data):
    from tests.support.corpus import read_corpus

    return read_corpus(data / "corpus")


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A directory with the lakes and models that release 0.1.0 stored."""
    directory = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-xf", ROOT / "tests/released/0.1.0.tar.xz", "-C", directory], check=True)
    return directory


@pytest.fixture(scope="session")
def released_answers(released):
    return json.loads((released / "expected.json").read_text())


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A directory with an untrained XLM-R of two narrow layers, whose subwords are single letters."""
    import tokenizers
    import transformers

    directory, special_tokens = tmp_path_factory.mktemp("encoder"), ["<s>", "<pad>", "</s>", "<unk>"]
    subwords = [*special_tokens, *"▁.,abcdefghijklmnopqrstuvwxyzאבגדהוזחטיךכלםמןנסעףפץצקרשת", "<mask>"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(subword, -1.0) for subword in subwords], unk_id=3))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    names = dict(
        zip(["cls_token", "pad_token", "sep_token", "unk_token"], special_tokens, strict=True), mask_token="<mask>"
    )
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names).save_pretrained(directory)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    transformers.set_seed(0)
    config = transformers.XLMRobertaConfig(vocab_size=len(subwords), max_position_embeddings=514, **sizes)
    transformers.XLMRobertaForMaskedLM(config).save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def small_recipe(tiny_encoder, tmp_path_factory):
    """Settings with which the GPU's recipe takes seconds on a CPU."""
    path = tmp_path_factory.mktemp("conf") / "recipe.toml"
    path.write_text(
        f'[pretrain]\nbase = "{tiny_encoder}"\nepochs = 3\nbatch_tokens = 300\nlearning_rate = 0.01\n'
        "[finetune]\nnetworks = 2\nepochs = 6\nbatch_tokens = 80\nlstm_layers = 1\nlearning_rate = 0.01\n"
        "[distill]\ntokens = 400\nepochs = 3\nbatch_tokens = 100\ngold_repeats = 2\n"
    )
    return path


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    from zamler.lake.execution.session import get_spark_session

    directory = tmp_path_factory.mktemp("catalog")
    # A lake in a catalog takes hundreds of tiny queries, and compiling them costs more than interpreting them.
    interpreted = {"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}
    uses_catalog = request.config.getoption("connect") or request.config.getoption("catalog")
    session = get_spark_session(
        {
            **(interpreted if uses_catalog else {}),
            "spark.remote" if request.config.getoption("connect") else "spark.master": "local[2]",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.catalogImplementation": "hive",
            "spark.sql.warehouse.dir": str(directory / "warehouse"),
            "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
            "spark.driver.extraJavaOptions": f"-Dderby.stream.error.file={directory / 'derby.log'}",
            "spark.connect.grpc.binding.address": "127.0.0.1",
        },
        is_short_run=True,
    )
    yield session
    session.stop()


@pytest.fixture(scope="session")
def command():
    """Run `zamler` as a user does."""

    def run(*arguments, stdin="", **options):
        line = [sys.executable, "-m", "zamler", *map(str, arguments)]
        return subprocess.run(line, input=stdin, capture_output=True, encoding="utf-8", check=False, **options)

    return run
