"""Write a fit for MALLET's tools, spreadsheets, word2vec readers or pyLDAvis."""

import argparse
import sys

from crosstopic.cli import inputs, values
from crosstopic.cli.outputs import add_output_options, claim

FORMATS = (
    *("mallet-state", "mallet-keys", "mallet-doc-topics"),
    *("topics-csv", "documents-csv", "trace-csv", "word2vec", "pyldavis"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    inputs.add_fit_argument(parser)
    add = parser.add_argument
    add("--format", choices=FORMATS, required=True, metavar="NAME", help=", ".join(FORMATS))
    add("--lang", metavar="CODE", help="one language, for pyldavis, word2vec and topics-csv")
    add(
        "--words",
        type=values.count,
        metavar="N",
        help="for each topic, in mallet-keys and topics-csv (default: 20) and pyldavis (30)",
    )
    add(
        "--threshold",
        type=values.share,
        metavar="X",
        help="the least share to list, in mallet-doc-topics and documents-csv",
    )
    add_output_options(parser, "gzipped if a MALLET state or named .gz (default: standard output)")


def run(args: argparse.Namespace) -> None:
    """Run the command."""
    claim(args, [args.run])
    from crosstopic.analysis import export
    from crosstopic.inference import load

    options = values.given(args, ("chain", "lang", "threshold"))
    export(load(args.run), args.out or sys.stdout, args.format, num_words=args.words, **options)
