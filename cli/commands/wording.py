"""``crosstopic wording``."""

from argparse import Namespace

from crosstopic.analysis import plot_wording, wording
from crosstopic.analysis.internal import with_labels
from crosstopic.cli import tables
from crosstopic.cli.console import note
from crosstopic.cli.options import claim, given
from crosstopic.cli.subsets import covariate_options
from crosstopic.inference import load
from crosstopic.inference.internal import topic_number


def run(args: Namespace) -> None:
    """Print the words that surely set each group apart, or write all with their intervals."""
    tables.check_suffix(args, *tables.DATA, *tables.PICTURES)
    claim(args, args.out)
    result = load(args.run)
    options = given(args, "--level", "--cluster") | covariate_options(args, result)
    table = wording(result, args.by, **options, **({"n": args.words} if args.words else {}))
    if "cluster" in table and len(table):
        note(args, f"the intervals allow for documents of one {table['cluster'][0]} being alike")
    if args.topic is not None:
        table = table[table["topic"] == topic_number(args.topic, result.topic_names)]
    named = with_labels(table, result)
    if tables.written(
        args, table, lambda: plot_wording(named, ax=tables.blank_figure(8, 8).add_subplot()).figure
    ):
        return
    shown = named.assign(topic=named.pop("name")).drop(columns="cluster", errors="ignore")
    if len(shown := shown[shown["lower"] > 0]):
        print("\n".join(tables.lines(shown)))
    print(
        f"{len(shown):,} words surely set a group apart. --out or --json give the unsure ones too."
    )
