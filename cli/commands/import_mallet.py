"""``crosstopic import-mallet``."""

from argparse import Namespace

from crosstopic.cli.commands.fit import print_summary
from crosstopic.cli.options import claim, given
from crosstopic.cli.zoo import prior_options
from crosstopic.corpus.internal import normalize_language
from crosstopic.inference import from_mallet


def run(args: Namespace) -> None:
    """Save a MALLET state as a fit."""
    claim(args, args.out, fit=True)
    languages = list(map(normalize_language, args.lang))
    options = given(args, "--keys", "--inputs", "--topics", "--seed")
    result = from_mallet(args.state, languages, **options, **prior_options(args, languages))
    result.save(args.out)
    print_summary(args, result)
