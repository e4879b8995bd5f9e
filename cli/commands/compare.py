"""``crosstopic compare``."""

import itertools
from argparse import Namespace
from typing import Any

import pandas as pd

from crosstopic.analysis import compare, comparison_report
from crosstopic.analysis.internal import as_json, csv_table
from crosstopic.cli import inputs, zoo
from crosstopic.cli.arguments.fit_options import DRAWS
from crosstopic.cli.console import note, printable, say
from crosstopic.cli.options import claim, given, only_with
from crosstopic.corpus import CrosstopicError, Lexicon
from crosstopic.corpus.internal import writing
from crosstopic.models.internal import catalogue

_SUFFIXES = (".html", ".csv", ".json")
_OPTIONS = ("--folds", "--subsets", "--source", "--margin", "--chain", *DRAWS)
_FINDINGS = ("conclusion", "best", "best_level", "advice", "notes")


def run(args: Namespace) -> None:
    """Compare models, and print the table and the conclusion."""
    if args.out is not None and args.out.suffix not in _SUFFIXES:
        raise CrosstopicError(f"{args.out}: --out must end in one of {', '.join(_SUFFIXES)}")
    only_with(args, ["--subsets"], "--links", "--lexicon-share")
    claim(args, args.out)
    resources = bool(args.lexicon or args.induce), bool(args.encoder or args.vectors)
    names = args.model or catalogue.models_to_compare(*resources)
    zoo.check_model_options(args, *names)
    with zoo.running_options(args) as options:
        documents, lexicon = inputs.documents_of(args, args.files), inputs.lexicon_of(args)
        has_links = catalogue.count_links(documents) > 0
        if args.model is None:
            names = catalogue.models_to_compare(*resources, has_links=has_links)
        models = _models(args, names, list(documents.lang.unique()), lexicon, has_links)
        for name, amounts in given(args, "--links", "--lexicon-share").items():
            options[name] = amounts if len(amounts) > 1 else amounts[0]
        if not zoo.takes_lexicon(*names):
            options["pairs"] = lexicon
        options |= given(args, *_OPTIONS) | {"target": zoo.targets(args)[1]}
        options |= inputs.held_out_documents(args) | inputs.corpus_options(args, documents)
        note(args, f"fitting {'; '.join(models)}")
        table = compare(models, documents, **options)
    if table["error"].astype(bool).all():
        raise CrosstopicError(f"every model failed; the first: {table['error'].iloc[0]}")
    for name, error in table["error"][table["error"] != ""].items():
        say(f"warning: {name} failed: {error}")
    if args.out is not None:
        _save(table, args)
    print(_as_json(table) if args.json else _in_words(table))


def _models(
    args: Namespace,
    names: list[str],
    languages: list[str],
    lexicon: Lexicon | None,
    has_links: bool,
) -> dict[str, Any]:
    """Return the models by name. Unless they were asked for, the encoder comes in all its mixes."""
    sizes, encoder = args.topics or [catalogue.DEFAULT_TOPICS], inputs.encoder_of(args)
    models: dict[str, Any] = {}
    for name, size in itertools.product(names, sizes):
        model = zoo.model_of(args, name, size, languages, lexicon, encoder)
        mixes = {name: model}
        if args.model is None and name == "encoder-transfer":
            mixes = catalogue.encoder_mixes(model, has_links=has_links)
        ending = f", K={size}" if len(sizes) > 1 else ""
        models |= {label + ending: mix for label, mix in mixes.items()}
    return models


def _save(table: pd.DataFrame, args: Namespace) -> None:
    if args.out.suffix == ".html":
        comparison_report(table, args.out)
    else:
        with writing(args.out) as file:
            as_csv = args.out.suffix == ".csv"
            file.write(csv_table(table.reset_index()) if as_csv else _as_json(table) + "\n")
    note(args, f"wrote {args.out}")


def _as_json(table: pd.DataFrame) -> str:
    return as_json({name: table.attrs[name] for name in _FINDINGS} | {"table": table.reset_index()})


def _in_words(table: pd.DataFrame) -> str:
    """Return the table with a column for each model, and then what follows from it."""
    shown = table[[name for name in table if not name.endswith(("_sd", "_low", "_high"))]]
    shown = shown.drop(columns="transfer")  # The grade weighs that test with the others.
    shown = shown.loc[:, :"seconds"].map(_figure, na_action="ignore")
    for name in shown:
        if f"{name}_sd" in table:
            shown[name] += table[f"{name}_sd"].map(" ±{:.3f}".format, na_action="ignore").fillna("")
    findings = table.attrs
    lines = [*findings["conclusion"].splitlines(), *findings["advice"], "", *findings["notes"]]
    grid = shown.fillna("").T.to_string(line_width=100)
    return "\n".join([grid, "", "± is the deviation over chains.", *map(printable, lines)])


def _figure(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.3f}"
