"""Infer the topic shares of new documents and, with a supervised fit, predict their responses.

The result is CSV with a row for each document, in the order read.
"""

import argparse
import itertools
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from crosstopic.cli import inputs, values
from crosstopic.cli.console import UsageError, as_json, note
from crosstopic.cli.outputs import add_output_options, claim, output, path

if TYPE_CHECKING:
    import pandas as pd

    from crosstopic.corpus import Corpus
    from crosstopic.inference import Fit

_NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet")
_CELLS_AT_ONCE = 2_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    inputs.add_fit_argument(parser)
    add = parser.add_argument
    add("files", nargs="+", type=path, metavar="FILE", help="files or folders of documents")
    add_output_options(parser, "a .csv, .tsv or .json file (default: standard output)")
    add("--json", action="store_true", help="write JSON")
    add("--sweeps", type=values.count, metavar="N", help="for each document (default: 100)")
    add("--seed", type=values.natural, metavar="N", help="decides every draw (default: 0)")
    switch: dict[str, Any] = {"action": "store_true", "default": None}
    add("--linked", help="infer the shares of linked documents jointly", **switch)
    add("--smooth", help="add alpha to the counts behind the shares", **switch)
    add(
        "--interval",
        type=values.share,
        metavar="MASS",
        help="give each prediction a central interval of this mass, such as 0.9",
    )
    add("--center", help="shift each language's predictions to the training mean", **switch)
    inputs.add_reader_options(parser)


def run(args: argparse.Namespace) -> None:
    """Run the command."""
    suffixes = [each.lower() for each in args.out.suffixes if each != ".gz"] if args.out else []
    suffix = suffixes[-1] if suffixes else ""
    if suffix in _NOT_TEXT:
        raise UsageError(f"{args.out}: the result is text, so name it .csv, .tsv or .json")
    claim(args, [args.run, *args.files])
    from crosstopic.inference import load
    from crosstopic.inference.internal import run_of, warn_of_unknown_words

    result = load(args.run)
    supervised = run_of(result).layout.structure.response is not None
    if not supervised:
        values.refuse(args, ("interval", "center"), "applies only to a fit with responses")
    documents = inputs.documents_of(args, args.files, args.split)
    encoded = result.corpus.encode(documents)
    warn_of_unknown_words(encoded)
    columns = _described(encoded)
    options = values.given(args, ("chain", "seed"))
    if args.sweeps is not None:
        options["num_sweeps"] = args.sweeps
    if supervised:
        found = result.predict(documents, **options, **values.given(args, ("interval", "center")))
        columns |= found.to_dict("list") if args.interval else {"prediction": found.tolist()}
    shares = _shares(result, documents, options | values.given(args, ("linked", "smooth")))

    with output(args.out) as file:
        if args.json or suffix == ".json":
            file.writelines(_json(columns, shares))
        else:
            file.writelines(
                _csv(columns, shares, result.num_topics, "\t" if suffix == ".tsv" else ",")
            )
    unknown = int(encoded.unknown_counts.sum())
    note(
        args,
        f"inferred {len(encoded):,} documents; {unknown:,} of {unknown + encoded.num_tokens:,} "
        "tokens were unknown to the fit, and skipped",
    )


def _shares(result: "Fit", documents: "pd.DataFrame", options: dict[str, Any]) -> Iterator[Any]:
    """Infer the rows piece by piece, so that memory does not grow with documents times topics."""
    from crosstopic.corpus.internal import UnknownWordsWarning

    # Unless links tie them, no row depends on another.
    step = len(documents) if options.get("linked") else max(1, _CELLS_AT_ONCE // result.num_topics)

    def piece(start: int) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UnknownWordsWarning)  # said once, of them all
            return result.transform(documents.iloc[start : start + step], **options)

    first = piece(0)  # so that a wrong option is refused before anything is written
    rest = map(piece, range(step, len(documents), step))
    return itertools.chain(first, itertools.chain.from_iterable(rest))


def _described(encoded: "Corpus") -> dict[str, list[Any]]:
    frame, offsets = encoded.documents, encoded.document_offsets
    columns = {name: frame[name].tolist() for name in ("id", "lang", "link") if name in frame}
    columns["known_tokens"] = (offsets[1:] - offsets[:-1]).tolist()
    columns["unknown_tokens"] = encoded.unknown_counts.tolist()
    return columns


def _csv(
    columns: dict[str, list[Any]], shares: Any, num_topics: int, separator: str
) -> Iterator[str]:
    from crosstopic.analysis.internal import csv_lines

    topics = [f"topic_{topic}" for topic in range(num_topics)]
    yield csv_lines([[*columns, *topics]], separator)
    for *cells, row in zip(*columns.values(), shares, strict=True):
        yield csv_lines([cells + row.tolist()], separator)


def _json(columns: dict[str, list[Any]], shares: Any) -> Iterator[str]:
    for number, cells in enumerate(zip(*columns.values(), shares, strict=True)):
        record = dict(zip([*columns, "topics"], cells, strict=True))
        yield (",\n" if number else "[\n") + as_json(record, indent=None)
    yield "\n]\n"
