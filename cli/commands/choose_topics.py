"""``crosstopic choose-topics``."""

import textwrap
from argparse import Namespace

from crosstopic.analysis import TopicChoice, choose_topics
from crosstopic.analysis.internal import as_json
from crosstopic.cli import inputs, tables, zoo
from crosstopic.cli.arguments.fit_options import DRAWS
from crosstopic.cli.console import note, printable
from crosstopic.cli.options import claim, given, refuse
from crosstopic.models.internal import catalogue


def run(args: Namespace) -> None:
    """Fit a model at several K, and print the table and the recommendation."""
    tables.check_suffix(args, *tables.PICTURES, *tables.DATA)
    claim(args, args.out)
    name = args.model or catalogue.DEFAULT_MODEL
    zoo.check_single_model(args, name)
    if args.alpha is not None and len(args.alpha) > 1:
        refuse(args, ["--alpha"], "takes one value here, since K varies")
    with zoo.running_options(args) as options:
        documents, lexicon = inputs.documents_of(args, args.files), inputs.lexicon_of(args)
        languages, encoder = list(documents["lang"].unique()), inputs.encoder_of(args)
        if args.model is None and len(languages) == 1:
            name = "lda"
        name = zoo.chosen_model(args, name, documents)
        options |= given(args, *DRAWS) | ({"topics": args.topics} if args.topics else {})
        options |= inputs.held_out_documents(args) | inputs.corpus_options(args, documents)
        note(args, f"fitting {name} at each K")
        choice = choose_topics(
            lambda size: zoo.model_of(args, name, size, languages, lexicon, encoder),
            documents,
            **options,
        )
    table = choice.table.reset_index()
    record = vars(choice) | {"table": table}
    tables.save(args, table, record, lambda: choice.plot(tables.blank_figure(7.5)))
    print(as_json(record) if args.json else _in_words(choice))


def _in_words(choice: TopicChoice) -> str:
    return "\n".join(textwrap.fill(printable(line), 96) for line in repr(choice).split("\n"))
