"""``crosstopic choose-topics``."""

import textwrap
from argparse import Namespace

from crosstopic.analysis import TopicChoice, choose_topics
from crosstopic.analysis.internal import as_json, csv_table
from crosstopic.cli import inputs, modelling, tables
from crosstopic.cli.console import note, printable
from crosstopic.cli.options import claim, given, refuse
from crosstopic.corpus.internal import replacing, writing
from crosstopic.models.internal import catalogue


def run(args: Namespace) -> None:
    """Fit a model at several K, and print the table and the recommendation."""
    tables.check_suffix(args, *tables.PICTURES, *tables.DATA)
    claim(args, args.out)
    name = args.model or catalogue.DEFAULT_MODEL
    modelling.check_single_model(args, name)
    if args.alpha is not None and len(args.alpha) > 1:
        refuse(args, ["--alpha"], "takes one value here, since K varies")
    with modelling.running_options(args) as options:
        documents, lexicon = inputs.documents_of(args, args.files), inputs.lexicon_of(args)
        languages, encoder = list(documents["lang"].unique()), inputs.encoder_of(args)
        if args.model is None and len(languages) == 1:
            name = "lda"
        name = modelling.chosen_model(args, name, documents)
        options |= given(args, *modelling.DRAWS) | ({"topics": args.topics} if args.topics else {})
        options |= inputs.held_out_documents(args) | inputs.corpus_options(args, documents)
        note(args, f"fitting {name} at each K")
        choice = choose_topics(
            lambda size: modelling.model_of(args, name, size, languages, lexicon, encoder),
            documents,
            **options,
        )
    if args.out is not None:
        _save(choice, args)
    print(_as_json(choice) if args.json else _in_words(choice))


def _save(choice: TopicChoice, args: Namespace) -> None:
    if args.out.suffix in (".csv", ".json"):
        as_csv = args.out.suffix == ".csv"
        with writing(args.out) as file:
            file.write(csv_table(choice.table.reset_index()) if as_csv else _as_json(choice) + "\n")
    else:
        from matplotlib.figure import Figure

        figure = choice.plot(Figure(figsize=(7.5, 5.5), layout="constrained"))
        with replacing(args.out) as picture:
            figure.savefig(picture, format=args.out.suffix[1:], dpi=150)
    note(args, f"wrote {args.out}")


def _as_json(choice: TopicChoice) -> str:
    return as_json(vars(choice) | {"table": choice.table.reset_index()})


def _in_words(choice: TopicChoice) -> str:
    return "\n".join(textwrap.fill(printable(line), 96) for line in repr(choice).split("\n"))
