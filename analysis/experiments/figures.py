"""The experiments' figures, drawn from their tables."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crosstopic.analysis.plots.style import GREY, add_legend, colour, marker, prepared

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CLASSES = 8


def _panels(
    rows: int, columns: int, size: tuple[float, float] = (3.3, 2.8)
) -> "tuple[Figure, Any]":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def _lines(table: pd.DataFrame, x: str, labels: Mapping[str, str], rows: int = 1) -> "Figure":
    """Draw a panel for each column: a line for each target, with its deviation over chains."""
    figure, axes = _panels(rows, len(labels) // rows)
    for ax, (name, label) in zip(axes.ravel(), labels.items(), strict=True):
        prepared(ax, {"rate": "sample rate ρ"}.get(x, x), label)
        for position, (target, own) in enumerate(table.groupby("target", sort=False)):
            mean, spread = own.groupby(x)[name].mean(), own.groupby(x)[name].std().fillna(0)
            shade = colour(position)
            ax.plot(mean, color=shade, marker=marker(position), markersize=3.5, label=target)
            ax.fill_between(mean.index, mean - spread, mean + spread, color=shade, alpha=0.2, lw=0)
        if x == "sweep":
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:,g}")
        if name.startswith("language_accuracy"):
            ax.axhline(0.5, color=GREY, linestyle="--", linewidth=0.8)
    handles, targets = axes[0, 0].get_legend_handles_labels()
    figure.legend(handles, targets, loc="outside upper center", ncols=8, frameon=False)
    return figure


def _sampling(table: pd.DataFrame) -> "Figure":
    labels = {"cvl": "CVL", "error_term": "error term", "cnpmi": "CNPMI"}
    return _lines(table, "sweep", labels | {"correlation": "correlation of CVL and CNPMI"}, rows=2)


def _downsampling(table: pd.DataFrame) -> "Figure":
    return _lines(table, "rate", {"balance": "mean ln n* / n", "cnpmi": "CNPMI", "cvl": "CVL"})


def _downstream(table: pd.DataFrame) -> "Figure":
    labels = {name: name.replace("_", " ") for name in ("source_risk", "target_risk", "joint_risk")}
    for ending, what in (("_training", "training"), ("", "test"), ("_words", "words")):
        labels[f"language_accuracy{ending}"] = f"language accuracy: {what}"
    return _lines(table, "sweep", labels, rows=2)


def _entropy(table: pd.DataFrame) -> "Figure":
    """Draw the first chain's pairs, a row of panels for each target."""
    targets = table[table["chain"] == 0].groupby("target", sort=False)
    labels = {"cvl": "CVL", "cnpmi": "CNPMI", "inner_product": "inner product"}
    figure, axes = _panels(len(targets), len(labels), (3.4, 2.4))
    for row, (target, own) in zip(axes, targets, strict=True):
        for ax, (name, label) in zip(row, labels.items(), strict=True):
            prepared(ax, "monolingual entropy", "crosslingual entropy")
            x, y = own["monolingual_entropy"], own["crosslingual_entropy"]
            figure.colorbar(ax.scatter(x, y, 7, own[name], linewidths=0), ax=ax, pad=0.02)
            ax.set_title(f"{target}: {label}", fontsize="medium")
    return figure


def document_map(points: pd.DataFrame) -> "Figure":
    """Draw the same documents by class and by language, a column of panels for each target."""
    targets = points.groupby("target", sort=False)
    figure, axes = _panels(2, len(targets), (3.0, 3.0))
    for panels, (_, own) in zip(axes.T, targets, strict=True):
        for ax, column in zip(panels, ("label", "lang"), strict=True):
            values, entries = own[column].astype(str), []
            shown = sorted(values.value_counts().index[:_MOST_CLASSES])
            if column == "lang":
                shown.sort(key=lambda lang: lang == own["target"].iloc[0])
            rest = own[~values.isin(shown)]
            ax.scatter(rest["x"], rest["y"], 9, "#cbd2d9", linewidths=0)
            for position, value in enumerate(shown):
                chosen, shade = own[values == value], colour(position + 5 * (column == "lang"))
                dots = ax.scatter(chosen["x"], chosen["y"], 9, shade, marker=marker(position), lw=0)
                entries.append((dots, value))
            ax.set(xticks=[], yticks=[])
            add_legend(ax, entries)
    return figure


def _ratings(table: pd.DataFrame) -> "Figure":
    """Draw a bar for each training set and method, with the range over seeds."""
    figure, ((ax,),) = _panels(1, 1, (7.0, 3.6))
    prepared(ax, "ratings seen in training", "test MSE over the variance")
    trainings, methods, entries = (
        table["training"].unique(),
        table.groupby("method", sort=False),
        [],
    )
    width = 0.8 / len(methods)
    for position, (method, own) in enumerate(methods):
        errors = own.groupby("training")["relative_mse"].agg(["mean", "min", "max"]).loc[trainings]
        reach = np.abs(errors[["min", "max"]].sub(errors["mean"], axis=0).to_numpy().T)
        places = np.arange(len(trainings)) - 0.4 + (position + 0.5) * width
        shade = GREY if method == "constant" else colour(position)
        entries.append((ax.bar(places, errors["mean"], width, yerr=reach, color=shade), method))
    ax.set_xticks(range(len(trainings)), trainings)
    add_legend(ax, entries, beside=True)
    return figure


BY_EXPERIMENT: "dict[str, Callable[[pd.DataFrame], Figure]]" = {
    "sampling": _sampling,
    "downsampling": _downsampling,
    "entropy": _entropy,
    "downstream": _downstream,
    "ratings": _ratings,
}
