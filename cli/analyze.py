"""Judge a fit: how much transferred, and whether the chains can be trusted.

It prints the findings. With --out it also writes the full report, as one HTML file that works
offline.
"""

import argparse
import dataclasses
import textwrap
from typing import TYPE_CHECKING, Any

from crosstopic.cli import inputs, values
from crosstopic.cli.console import as_json, note, printable
from crosstopic.cli.outputs import add_output_options, claim

if TYPE_CHECKING:
    from crosstopic.analysis.internal import Measures, Target

_NO_EVIDENCE = (
    "only what the fit has not seen can show transfer: add --test with linked documents that were "
    "not fitted, or --lexicon with a dictionary. `crosstopic compare` holds documents out by itself"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    inputs.add_fit_argument(parser)
    add_output_options(parser, "the report, such as report.html")
    add = parser.add_argument
    add("--json", action="store_true", help="print the findings and their figures as JSON")
    add("--source", metavar="CODE", help="the language that knowledge comes from (default: first)")
    add("--target", metavar="CODE", help="the language that it goes to (default: each other one)")
    add("--labels", type=values.listed(str), metavar="NAMES", help="the --test classes to keep")
    add(
        "--delta",
        type=values.share,
        default=0.05,
        metavar="X",
        help="the probability with which a bound may fail (default: 0.05)",
    )
    add("--seed", type=values.natural, default=0, metavar="N", help="(default: 0)")
    add("--title", metavar="TEXT", help="the report's heading")
    add("--words", type=values.count, metavar="N", help="for each topic there (default: 10)")
    inputs.add_held_out_options(parser)
    inputs.add_lexicon_options(parser, "whose translations test the transfer")
    inputs.add_reader_options(parser, split=False)


def run(args: argparse.Namespace) -> None:
    """Run the command."""
    if args.out is None:
        values.refuse(args, ("title", "words"), "applies only to a report; add --out")
    if args.test is None:
        values.refuse(args, ["labels"], "applies only with --test")
    if args.test is None and args.reference is None:
        values.refuse(args, inputs.READER_OPTIONS, "applies only with --reference or --test")
    claim(args, [args.run, *inputs.files_of(args)])
    from crosstopic.analysis.internal import check_delta, take_measures, write_report
    from crosstopic.inference import load
    from crosstopic.inference.internal import chain_view

    result = load(args.run)
    chain_view(result, args.chain)
    check_delta(args.delta)
    options = {
        name: getattr(args, name) for name in ("source", "target", "labels", "delta", "seed")
    }
    options |= {"reference": None, "test": None, **inputs.held_out_documents(args)}
    options["pairs"] = inputs.lexicon_of(args)
    options["chain"] = result.best_chain if args.chain is None else args.chain
    note(args, "measuring")
    found = take_measures(result, **options)
    if args.out is not None:
        write_report(
            found, args.out, title=args.title, num_words=args.words or 10, delta=args.delta
        )
    facts = _facts(found)
    print(as_json(facts) if args.json else _in_words(facts), flush=True)
    if args.out is not None:
        note(args, f"wrote {args.out}; open it in a browser")
    if len(result.corpus.languages) > 1 and not (args.test or args.reference or args.lexicon):
        note(args, _NO_EVIDENCE)


def _facts(found: "Measures") -> dict[str, Any]:
    from crosstopic.analysis.internal import findings

    prediction = found.prediction
    return {
        "findings": list(map(dataclasses.asdict, findings(found))),
        "chain": found.chain,
        "source": found.source,
        "targets": {own.lang: _target_facts(own) for own in found.targets},
        "convergence": _single_values(found.convergence),
        "prediction": None if prediction is None else prediction.reset_index(),
        "notes": [line for lines in found.notes.values() for line in lines],
    }


def _target_facts(own: "Target") -> dict[str, Any]:
    pairs = own.top_pairs
    means = None if pairs is None else pairs.drop(columns="topic").mean(numeric_only=True).to_dict()
    return {
        "transfer": _single_values(own.verdict),
        "top_pairs": means,
        "segregation": own.segregation,
        "retrieval": own.retrieval,
        "adaptation": _single_values(own.adaptation),
    }


def _single_values(result: Any) -> dict[str, Any] | None:
    """Return a result's fields, without its tables."""
    if result is None:
        return None
    fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    return {name: value for name, value in fields.items() if not getattr(value, "ndim", 0)}


def _in_words(facts: dict[str, Any]) -> str:
    paragraphs = [
        f"{_wrapped(each['headline'], '')}\n{_wrapped(each['detail'], '  ')}"
        for each in facts["findings"]
    ]
    return "\n\n".join([*paragraphs, *(_wrapped(f"Note: {line}", "") for line in facts["notes"])])


def _wrapped(text: str, indent: str) -> str:
    return textwrap.indent(textwrap.fill(printable(text), 96), indent)
