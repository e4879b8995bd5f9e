"""``crosstopic export``."""

import sys
from argparse import Namespace

from crosstopic.analysis import export, write_shares
from crosstopic.cli.arguments.commands import SHARES
from crosstopic.cli.options import claim, given, refuse
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import check_writable, make_folder
from crosstopic.inference import load


def run(args: Namespace) -> None:
    """Write a fit for another tool."""
    if args.format == SHARES:
        refuse(args, ["--lang", "--words", "--threshold"], f"does not apply to {SHARES}")
        if args.out is None:
            raise CrosstopicError(f"{SHARES} needs a folder as --out")
        for earlier in args.out.glob("shares-*.parquet"):
            check_writable(earlier, [args.run])
        result = load(args.run)
        claim(args, make_folder(args.out) / "shares-00000.parquet", replace=True)
        write_shares(result, args.out, **given(args, "--chain", "--overwrite"))
        return
    claim(args, args.out)
    options = given(args, "--chain", "--lang", "--words", "--threshold")
    export(load(args.run), args.out or sys.stdout, args.format, **options)
