"""``crosstopic inspect``."""

import dataclasses
import json
from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence

from crosstopic.cli import inputs
from crosstopic.cli.arguments.groups import LEXICON
from crosstopic.cli.console import printable
from crosstopic.cli.options import given
from crosstopic.corpus import inspect_documents
from crosstopic.corpus.internal import collected_warnings


def run(args: Namespace) -> None:
    """Describe documents, and name the command that fits them."""
    with collected_warnings() as messages:
        documents = inputs.documents_of(args, args.files, args.split)
        lexicon = inputs.lexicon_of(args)
    options = inputs.corpus_options(args, documents) | given(args, "--words")
    found = inspect_documents(documents, lexicon=lexicon, **options)
    unused = ["--words", *(() if "--lexicon" in found.arguments else LEXICON)]
    found = dataclasses.replace(
        found,
        problems=[*dict.fromkeys(messages), *found.problems],
        arguments=list(_without(args.words_given, unused)),
        fit_options={
            flag: value
            for flag, value in found.fit_options.items()
            if flag != "--split" or args.split is None
        },
    )
    if args.json:
        print(json.dumps(found.to_dict(), indent=2, ensure_ascii=False))
    else:
        print(*map(printable, repr(found).split("\n")), sep="\n")


def _without(words: Sequence[str], flags: Collection[str]) -> Iterator[str]:
    """Leave out this command's own switches, and some flags with their values."""
    for before, word in zip(["", *words], words, strict=False):
        if not (
            word in ("--json", "--quiet") or word.partition("=")[0] in flags or before in flags
        ):
            yield word
