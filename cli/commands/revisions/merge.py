"""``crosstopic merge``."""

from argparse import Namespace

from crosstopic.cli.commands.fit import print_summary
from crosstopic.cli.options import claim
from crosstopic.corpus import CrosstopicError
from crosstopic.inference import load


def run(args: Namespace) -> None:
    """Merge some of a fit's topics, and save the result."""
    claim(args, args.out, fit=True)
    if len(groups := dict(args.groups)) < len(args.groups):
        raise CrosstopicError("two merged topics are given the same name")
    result = load(args.run).merge(groups)
    result.save(args.out)
    print_summary(args, result)
