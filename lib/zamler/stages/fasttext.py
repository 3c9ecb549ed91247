"""The `fasttext` stage: fastText vectors, trained on the driver from a stream of the lake's sentences."""

import tempfile
from pathlib import Path

import pyarrow as pa

from zamler.lake.lake import Lake
from zamler.lake.tables import FASTTEXT_VECTORS, TOKENIZED, filter_body
from zamler.lake.vectors import build_fasttext_name, get_fasttext_uri
from zamler.nlp.embeddings.fasttext import train_fasttext
from zamler.nlp.embeddings.vector_files import read_fasttext_model
from zamler.settings import Settings, get_result_settings
from zamler.stages.embed import write_vector_table
from zamler.stages.stage import Stage
from zamler.stages.vocabulary import read_frequent_words, require_current_vocabulary
from zamler.util import files
from zamler.util.arrays import combine_chunks, join_lines


class FastText(Stage):
    name = "fasttext"
    summary = "train fastText vectors on the sentences"
    libraries = ("fasttext",)
    needs_files = True

    def run(self, lake: Lake, settings: Settings) -> str:
        require_current_vocabulary(lake)
        spec = self.build_spec(FASTTEXT_VECTORS, get_result_settings(settings.fasttext))
        previous_uri = get_fasttext_uri(lake.reader) if lake.reader.has_table(FASTTEXT_VECTORS) else None
        if previous_uri and files.exists(previous_uri) and lake.is_current(FASTTEXT_VECTORS, spec):
            return "up to date"
        read_frequent_words(lake, self.name, settings.fasttext.min_count, max_words=1)  # raises if there is none
        model_uri = lake.get_file_uri(build_fasttext_name(lake.compute_output_fingerprint(spec)))
        with tempfile.TemporaryDirectory(prefix="zamler-fasttext-") as directory:
            text_path, model_path = Path(directory, "sentences.txt"), Path(directory, "model.bin")
            write_body_text(lake, text_path)
            train_fasttext(text_path, model_path, settings.fasttext)
            vectors, frequencies = read_fasttext_model(model_path, with_subwords=False)
            files.copy_file(str(model_path), model_uri)

        # Readers use the previous file until the table is committed, so that file is deleted last.
        words = pa.table({"word": vectors.words, "frequency": frequencies})
        write_vector_table(lake, FASTTEXT_VECTORS, words, vectors.matrix, spec)
        if previous_uri and previous_uri != model_uri:
            files.remove_file(previous_uri)
        return f"{len(words):,} vectors"


def write_body_text(lake: Lake, path: Path) -> None:
    """Write the body text of `lake` to `path`, one sentence per line."""
    with path.open("w", encoding="utf-8") as file:
        for rows in filter(len, lake.stream_rows(TOKENIZED, ["region", "words"], row_filter=filter_body)):
            print(join_lines(combine_chunks(rows["words"])), file=file)
