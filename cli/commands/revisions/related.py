"""``crosstopic related``."""

from argparse import Namespace

from crosstopic.analysis import related_topics
from crosstopic.cli import tables
from crosstopic.cli.options import claim, given
from crosstopic.inference import load


def run(args: Namespace) -> None:
    """Print or write the pairs of topics that are most alike."""
    tables.check_suffix(args, *tables.DATA)
    claim(args, args.out)
    size = {} if args.pairs is None else {"n": args.pairs}
    table = related_topics(load(args.run), **size, **given(args, "--by", "--chain"))
    if not tables.written(args, table):
        print("\n".join(tables.lines(table)))
