"""A table as text in the terminal, as CSV or JSON, or as a picture."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from crosstopic.analysis.internal import CREATOR, as_json, csv_table
from crosstopic.cli.console import note, printable, width_of
from crosstopic.cli.options import output
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import replacing

DATA, PICTURES = (".csv", ".json"), (".png", ".pdf", ".svg")
Draw = Callable[[], Any]


def check_suffix(args: Namespace, *suffixes: str) -> None:
    """Refuse an ``--out`` of another kind."""
    if args.out is not None and args.out.suffix not in suffixes:
        raise CrosstopicError(f"{args.out}: --out must end in one of {', '.join(suffixes)}")


def save(args: Namespace, table: pd.DataFrame, record: Any, draw: Draw | None = None) -> None:
    """Write to ``--out`` the table as CSV, the record as JSON, or the figure of ``draw``."""
    if args.out is None:
        return
    if draw is not None and args.out.suffix in PICTURES:
        figure = draw()
        with replacing(args.out) as picture:
            figure.savefig(picture, format=args.out.suffix[1:], dpi=150, metadata=CREATOR)
    else:
        with output(args.out) as file:
            file.write(csv_table(table) if args.out.suffix == ".csv" else f"{as_json(record)}\n")
    note(args, f"wrote {args.out}")


def blank_figure(width: float, height: float = 5.5) -> Any:
    """Return a figure to draw on. Matplotlib is loaded only now."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def written(args: Namespace, table: pd.DataFrame, draw: Draw | None = None) -> bool:
    """Write what ``--out`` and ``--json`` ask for, and tell whether they asked for anything."""
    save(args, table, table, draw)
    if args.json:
        print(as_json(table))
    return bool(args.json or args.out)


def lines(table: pd.DataFrame) -> Iterator[str]:
    """Yield a table's rows, with text to the left of its column and numbers to the right."""
    columns = []
    for name, values in table.items():
        cells = [printable(each) for each in (str(name), *map(_text, values))]
        gaps = [width_of(cell) for cell in cells]
        widest, is_number = max(gaps), pd.api.types.is_numeric_dtype(values)
        padded = zip(cells, (" " * (widest - each) for each in gaps), strict=True)
        columns.append([gap + cell if is_number else cell + gap for cell, gap in padded])
    return ("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _text(value: Any) -> str:
    if pd.isna(value):
        return "-"
    return f"{value:.4f}" if isinstance(value, float) else str(value)
