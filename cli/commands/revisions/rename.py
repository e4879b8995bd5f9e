"""``crosstopic rename``."""

from argparse import Namespace

from crosstopic.cli.console import note
from crosstopic.cli.options import claim
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import reserved
from crosstopic.inference import load


def run(args: Namespace) -> None:
    """Name some of a fit's topics, and save it."""
    claim(args, args.out, fit=True)
    args.claims.enter_context(reserved(args.out or args.run))  # a fit may be writing it
    if len(names := dict(args.names)) < len(args.names):
        raise CrosstopicError("a topic is given two names")
    load(args.run).rename(names).save(args.out or args.run)
    note(args, f"saved {args.out or args.run}")
