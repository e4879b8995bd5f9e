"""``crosstopic alignment``."""

from argparse import Namespace

from crosstopic.analysis import alignment
from crosstopic.analysis.internal import alignment_summary, with_labels
from crosstopic.cli import inputs, tables
from crosstopic.cli.arguments.groups import READING
from crosstopic.cli.options import claim, given, only_with
from crosstopic.inference import load


def run(args: Namespace) -> None:
    """Print or write each topic's verdict."""
    tables.check_suffix(args, *tables.DATA)
    only_with(args, [*READING, "--test-split"], "--test")
    claim(args, args.out)
    result = load(args.run)
    table = alignment(
        result,
        pairs=inputs.lexicon_of(args),
        documents=inputs.held_out_documents(args).get("test"),
        encoder=inputs.encoder_of(args),
        **given(args, "--source", "--target", "--chain", "--seed"),
    )
    if not tables.written(args, table):
        labels = with_labels(table, result, args.chain)["name"]
        shown = table[["topic", "target", "verdict", "similarity", "score", "better_match"]]
        print("\n".join(tables.lines(shown.assign(topic=labels))))
        print(*alignment_summary(table), sep="\n")
