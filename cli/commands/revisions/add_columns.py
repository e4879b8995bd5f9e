"""``crosstopic add-columns``."""

from argparse import Namespace

from crosstopic.cli.console import note
from crosstopic.cli.options import claim, given
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import as_text, metadata_of, reserved
from crosstopic.inference import load


def run(args: Namespace) -> None:
    """Join a table to a fit's documents, and save it."""
    claim(args, args.out, fit=True)
    args.claims.enter_context(reserved(args.out or args.run))  # a fit may be writing it
    old = load(args.run)
    new = old.with_columns(args.table, **given(args, "--on"))
    before, after = metadata_of(old.corpus), metadata_of(new.corpus)
    for name in before if args.out is None else ():
        values = before[name].dropna()
        if (values.map(as_text) != after[name][values.index].map(as_text)).any():
            raise CrosstopicError(
                f"{args.table}: would replace values of the column {name!r}; save to another --out"
            )
    new.save(args.out or args.run)
    note(args, f"saved {args.out or args.run}")
