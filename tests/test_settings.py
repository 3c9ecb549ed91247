import re

import msgspec
import pytest

from tests.support.oracles import parametrize_cases
from tests.support.paths import ROOT
from zamler.errors import ZamlerError
from zamler.settings import Settings, load_settings


def load_toml(tmp_path, text):
    (tmp_path / "conf.toml").write_bytes(text.encode())
    return load_settings(tmp_path / "conf.toml")


@parametrize_cases(
    ("text", "message"),
    {
        "unknown key": ("[embed]\npases = 3", "unknown field `pases` - at `embed`"),
        "unknown section": ("[embedd]", "unknown field `embedd`"),
        "wrong type": ('[embed]\npasses = "3"', "Expected `int`, got `str` - at `embed.passes`"),
        "boolean for a number": ("[cooccur]\nwindow = true", "cooccur.window"),
        "out of range": ("[cooccur]\nwindow = 0", "cooccur.window"),
        "unknown encoding": ('[ingest]\nencoding = "klingon"', "klingon"),
        "not TOML": ("[embed", r"conf.toml: .*line 1|conf.toml: .*end of document"),
    },
)
def test_invalid_setting_is_named_in_the_error(tmp_path, text, message):
    with pytest.raises(ZamlerError, match=message):
        load_toml(tmp_path, text)


def test_byte_order_mark_and_crlf_are_accepted(tmp_path):
    assert load_toml(tmp_path, "\ufeff[embed]\r\nx_max = 100\r\n").embed.x_max == 100


def test_spark_properties_need_no_quotes(tmp_path):
    text = '[spark]\nspark.driver.memory = "8g"\n"spark.ui.enabled" = true'
    assert load_toml(tmp_path, text).spark_properties == {"spark.driver.memory": "8g", "spark.ui.enabled": "true"}


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/*.toml")), ids=lambda path: path.name)
def test_shipped_settings_load(path):
    assert load_settings(path) != Settings()


def test_docs_list_every_setting_and_its_default():
    documented = dict(
        re.findall(r"^\| `(\w+\.\w+)` \| (.*?) \|", (ROOT / "docs/reference/settings.md").read_text(), re.M)
    )
    defaults = {
        f"{section}.{key}": "none" if value is None else f"`{msgspec.json.encode(value).decode()}`"
        for section, values in msgspec.to_builtins(Settings()).items()
        for key, value in values.items()
    }
    assert documented == defaults
