"""Fit several models alike, measure them on held-out documents, and name the best.

A split column of train, reference and test is followed. Without test documents, a fifth of the
links is held out. A model's option goes to each model that takes it.
"""

import argparse
from typing import TYPE_CHECKING, Any

from crosstopic.cli import inputs, modelling, values
from crosstopic.cli.console import UsageError, as_json, note, printable, say
from crosstopic.cli.outputs import add_output_options, claim, output, path

if TYPE_CHECKING:
    import pandas as pd

_SUFFIXES = (".html", ".csv", ".json")
_OPTIONS = ("folds", "subsets", "source", "target", "margin", "init", "store")
_FINDINGS = ("conclusion", "best", "best_level", "advice", "notes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("files", nargs="+", type=path, metavar="FILE", help="files or folders of documents")
    add_output_options(parser, "a .html page with plots, or the table as .csv or .json")
    add("--json", action="store_true", help="print the table and the conclusion as JSON")
    group = parser.add_argument_group("models")
    group.add_argument(
        "--model",
        type=values.listed(values.one_of(modelling.MODELS)),
        action="extend",
        metavar="NAMES",
        help=f"of {', '.join(modelling.MODELS)} (default: lda,pltm, and with a lexicon also "
        "word-transfer,tree-pltm)",
    )
    counts: dict[str, Any] = {"type": values.listed(values.count), "action": "extend"}
    group.add_argument("--topics", metavar="K", help="one, or several as in 20,50", **counts)
    modelling.add_model_options(group)
    inputs.add_lexicon_options(parser, "for the models that take one, and for CVL")

    add = parser.add_argument_group("comparison").add_argument
    add("--source", metavar="CODE", help="the language that knowledge comes from (default: first)")
    add("--target", metavar="CODE", help="the language that it goes to (default: second)")
    add(
        "--links",
        type=values.listed(values.natural),
        metavar="N",
        help="train on so many links; several, as in 50,100,200, give a learning curve",
    )
    add(
        "--lexicon-share",
        type=values.listed(values.share),
        metavar="X",
        help="train on this share of the lexicon; several give a learning curve",
    )
    add("--subsets", type=values.count, metavar="N", help="draws of those two (default: 3)")
    add("--folds", type=values.count, metavar="N", help="cross-validate by link")
    add("--margin", type=float, metavar="X", help="the least gap that matters (default: 0.02)")
    inputs.add_held_out_options(parser)
    modelling.add_grid_options(parser, chains=4)
    inputs.add_reader_options(parser, split=False)
    inputs.add_corpus_options(parser)


def run(args: argparse.Namespace) -> None:
    """Run the command."""
    if args.out is not None and args.out.suffix not in _SUFFIXES:
        raise UsageError(f"{args.out}: --out must end in one of {', '.join(_SUFFIXES)}")
    if args.links is None and args.lexicon_share is None:
        values.refuse(args, ["subsets"], "applies only with --links or --lexicon-share")
    claim(args, inputs.files_of(args))
    names = args.model or ["lda", "pltm", *(["word-transfer", "tree-pltm"] if args.lexicon else [])]
    modelling.check_model_options(args, names)
    from crosstopic.analysis import compare

    with modelling.running_options(args) as options:
        documents, lexicon = inputs.documents_of(args, args.files), inputs.lexicon_of(args)
        sizes, languages = args.topics or [modelling.DEFAULT_TOPICS], list(documents.lang.unique())
        models = {
            f"{name}, K={size}" if len(sizes) > 1 else name: modelling.model_of(
                args, name, size, languages, lexicon
            )
            for name in names
            for size in sizes
        }
        for name, amounts in values.given(args, ("links", "lexicon_share")).items():
            options[name] = amounts if len(amounts) > 1 else amounts[0]
        if not any(map(modelling.takes_lexicon, names)):
            options["pairs"] = lexicon
        options |= values.given(args, _OPTIONS) | modelling.sampling_options(args)
        options |= inputs.held_out_documents(args) | inputs.corpus_options(args, documents)
        note(args, f"fitting {'; '.join(models)}")
        table = compare(models, documents, **options)
    if table["error"].astype(bool).all():
        raise UsageError(f"every model failed; the first: {table['error'].iloc[0]}")
    for name, error in table["error"][table["error"] != ""].items():
        say(f"warning: {name} failed: {error}")
    if args.out is not None:
        _save(table, args)
    print(_as_json(table) if args.json else _in_words(table))


def _save(table: "pd.DataFrame", args: argparse.Namespace) -> None:
    from crosstopic.analysis import comparison_report
    from crosstopic.analysis.internal import csv_lines

    if args.out.suffix == ".html":
        comparison_report(table, args.out)
    else:
        rows = table.reset_index()
        lines = csv_lines([rows.columns, *rows.itertuples(index=False)])
        with output(args.out) as file:
            file.write(lines if args.out.suffix == ".csv" else _as_json(table) + "\n")
    note(args, f"wrote {args.out}")


def _as_json(table: "pd.DataFrame") -> str:
    return as_json({name: table.attrs[name] for name in _FINDINGS} | {"table": table.reset_index()})


def _in_words(table: "pd.DataFrame") -> str:
    """Return the table with a column for each model, and then what follows from it."""
    shown = table[[name for name in table if not name.endswith(("_sd", "_low", "_high"))]]
    shown = shown.drop(columns="error").map(_figure, na_action="ignore")
    for name in shown:
        if f"{name}_sd" in table:
            shown[name] += table[f"{name}_sd"].map(" ±{:.3f}".format, na_action="ignore").fillna("")
    findings = table.attrs
    lines = [*findings["conclusion"].splitlines(), *findings["advice"], "", *findings["notes"]]
    grid = shown.fillna("").T.to_string(line_width=100)
    return "\n".join([grid, "", "± is the deviation over chains.", *map(printable, lines)])


def _figure(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.3f}"
