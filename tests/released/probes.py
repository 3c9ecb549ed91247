"""The questions whose answers are recorded with a release's fixtures. They use only the documented interface."""

import zamler

TEXT = "זײ זאָגען, אז דאס בוך איז גוט. ער האָט געלײענט אַ בריװעלע."
TOKENS = [TEXT.replace(",", " ,").replace(".", " .").split()]
QUERIES = ["bukh", '[tag="D"] [tag="N"]', '[norm="זאָגן"]', '[deprel="root"]', '"האָט" []{0,3} [tag=".*N"] within s']


def read_rows(lake, table, columns):
    """Return the rows as sorted strings, which JSON stores exactly."""
    result = zamler.sql(f'SELECT {", ".join(columns)} FROM "{table}"', lake)
    return sorted(map(repr, zip(*(column.to_pylist() for column in result.columns), strict=True)))


def list_hits(lake, query, **filters):
    concordance = zamler.search(query, lake, **filters).concordance()
    return sorted(map(list, zip(*(concordance[name].to_pylist() for name in ("doc_id", "page", "hit")), strict=True)))


def apply_model(directory):
    if directory.name.endswith("tagger"):
        return [[token.tag for token in sentence] for sentence in zamler.tag(TOKENS, directory)]
    if directory.name == "parser":
        return [[tree.heads, tree.deprels] for tree in zamler.parse(TOKENS, directory)]
    return (zamler.diacritize if directory.name == "diacritizer" else zamler.normalize)(TEXT, directory)
