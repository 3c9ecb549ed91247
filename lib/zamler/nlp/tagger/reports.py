"""Tables and plots of evaluation results."""

import statistics
from collections import Counter
from typing import Any

import pyarrow as pa

from zamler.util import files

_MAX_PLOTTED_TAGS = 25


def build_score_table(rows: list[dict[str, Any]], split_column: str = "split") -> pa.Table:
    """Return `rows` with rounded scores, adding each model's mean and standard deviation over its folds."""
    metrics = [name for name in rows[0] if name not in ("model", split_column, "tokens")]
    for model in dict.fromkeys(row.get("model") for row in rows):
        model_rows = [row for row in rows if row.get("model") == model]
        folds = [row for row in model_rows if row.get(split_column, "").removeprefix("fold-").isdecimal()]
        for name, aggregate in (("mean", statistics.mean), ("deviation", statistics.stdev)) if len(folds) > 1 else ():
            columns = {column: [row[column] for row in folds] for column in metrics}
            aggregates = {column: None if None in values else aggregate(values) for column, values in columns.items()}
            rows = [*rows, folds[0] | aggregates | {split_column: name}]
    rounded = [row | {name: row[name] and round(float(row[name]), 2) for name in metrics} for row in rows]
    return pa.Table.from_pylist(sorted(rounded, key=lambda row: row.get("model", "")))


def build_confusion_figure(predictions: pa.Table) -> Any:
    """Return a matplotlib confusion matrix of the errors in `predictions`, for the tags with the most errors."""
    from matplotlib.figure import Figure

    pairs = zip(predictions["gold"].to_pylist(), predictions["tag"].to_pylist(), strict=True)
    errors = Counter((gold, predicted) for gold, predicted in pairs if gold != predicted)
    tags = [tag for tag, _ in Counter(tag for pair in errors.elements() for tag in pair).most_common(_MAX_PLOTTED_TAGS)]
    figure = Figure((9, 8), layout="constrained")
    axes = figure.subplots()
    shades = [[errors[gold, predicted] ** 0.5 for predicted in tags] for gold in tags]
    axes.imshow(shades or [[0]], cmap="Blues", vmin=0)
    max_count = max(errors.values(), default=0)
    for (gold, predicted), count in errors.items():
        if gold in tags and predicted in tags:
            color = "white" if 3 * count > max_count else "black"
            x, y = tags.index(predicted), tags.index(gold)
            axes.text(x, y, str(count), ha="center", va="center", size=8, color=color)
    axes.set_xticks(range(len(tags)), tags, rotation=90, parse_math=False)
    axes.set_yticks(range(len(tags)), tags, parse_math=False)
    title = f"{errors.total():,} errors in {len(predictions):,} tokens"
    axes.set(xlabel="predicted tag", ylabel="gold tag", title=title)
    return figure


def plot_confusions(predictions: pa.Table, location: str) -> None:
    """Save `build_confusion_figure` at `location`, in the format that its extension names."""
    with files.write_atomically(files.make_absolute(location)) as file:
        build_confusion_figure(predictions).savefig(file, format=location.rpartition(".")[2].lower())
