"""``crosstopic export``."""

import sys
from argparse import Namespace

from crosstopic.analysis import export
from crosstopic.cli.options import claim, given
from crosstopic.inference import load


def run(args: Namespace) -> None:
    """Write a fit for another tool."""
    claim(args, args.out)
    options = given(args, "--chain", "--lang", "--words", "--threshold")
    export(load(args.run), args.out or sys.stdout, args.format, **options)
