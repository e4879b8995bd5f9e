"""Turn a MALLET state file into a saved fit.

Every other command reads the result, and `crosstopic fit --resume --out RUN --sweeps N` goes on
sampling it.
"""

import argparse
from typing import Any

from crosstopic.cli import modelling, values
from crosstopic.cli.fit import print_summary
from crosstopic.cli.outputs import add_output_options, claim, path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("state", type=path, metavar="STATE", help="the file of MALLET's --output-state")
    add(
        "--lang",
        type=values.listed(str),
        action="extend",
        required=True,
        metavar="CODES",
        help="the languages, in the order of --language-inputs, as in en,de",
    )
    add_output_options(parser, "the one file that holds the fit", required=True, metavar="RUN")
    files: dict[str, Any] = {"type": path, "metavar": "FILE"}
    add("--keys", help="the file of --output-topic-keys, for K, alpha and beta", **files)
    add("--inputs", nargs="+", help="MALLET's text files, for names, labels and text", **files)
    add("--topics", type=values.count, metavar="K", help="(default: as the files have it)")
    modelling.add_prior_options(parser)
    add("--seed", type=values.natural, metavar="N", help="for further sweeps (default: 0)")
    add("--json", action="store_true", help="print the summary as JSON")


def run(args: argparse.Namespace) -> None:
    """Run the command."""
    claim(args, [args.state, args.keys, *(args.inputs or ())])
    from crosstopic.corpus.internal import normalize_language
    from crosstopic.inference import from_mallet

    languages = list(map(normalize_language, args.lang))
    options = values.given(args, ("keys", "inputs", "seed"))
    options |= modelling.prior_options(args, languages)
    result = from_mallet(args.state, languages, num_topics=args.topics, **options)
    result.save(args.out)
    print_summary(args, result)
