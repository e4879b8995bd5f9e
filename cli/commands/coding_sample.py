"""``crosstopic coding-sample``."""

from argparse import Namespace

from crosstopic.analysis import coding_sample
from crosstopic.cli.console import note
from crosstopic.cli.options import given
from crosstopic.cli.subsets import covariate_options
from crosstopic.inference import load


def run(args: Namespace) -> None:
    """Write a sheet of documents to code."""
    result = load(args.run)
    coding_sample(
        result, args.size, args.out, **given(args, "--seed"), **covariate_options(args, result)
    )
    note(args, f"wrote {args.out}; fill its column code with 0 or 1, or add one for each topic")
