"""``crosstopic infer``."""

from argparse import Namespace

from crosstopic.analysis.internal import inferred_lines, label_columns
from crosstopic.cli.console import note
from crosstopic.cli.inputs import documents_of
from crosstopic.cli.options import claim, given, output, refuse
from crosstopic.corpus import CrosstopicError
from crosstopic.inference import load
from crosstopic.inference.internal import fit_state

_NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet")


def run(args: Namespace) -> None:
    """Write the topic shares, and any predictions, of new documents."""
    suffixes = [each.lower() for each in args.out.suffixes if each != ".gz"] if args.out else []
    suffix = suffixes[-1] if suffixes else ""
    if suffix in _NOT_TEXT:
        raise CrosstopicError(f"{args.out}: the result is text, so name it .csv, .tsv or .json")
    claim(args, args.out)
    if args.chain is not None:
        refuse(args, ["--side-by-side"], "gives all chains, so it does not go with --chain")
        refuse(args, ["--anchored"], "reads the posterior, so it does not go with --chain")
    result = load(args.run)
    predicting = given(args, "--interval", "--center")
    structure = fit_state(result).structure
    if structure.response is None:
        refuse(args, ["--interval", "--center"], "applies only to a fit with responses")
    documents = documents_of(args, args.files, args.split)
    encoded, options = result.corpus.encode(documents), given(args, "--chain", "--seed", "--sweeps")
    predictions = None
    if structure.response is not None:
        predictions = result.predict(documents, **options, **predicting)
    elif structure.labels is not None:
        predictions = label_columns(result.predict_proba(documents, **options))
    options |= given(args, "--linked", "--smooth", "--side-by-side", "--anchored")
    suffix = ".json" if args.json else suffix
    lines = inferred_lines(result, documents, encoded, predictions, suffix, **options)
    with output(args.out) as file:
        file.writelines(lines)
    unknown = int(encoded.unknown_counts.sum())
    note(
        args,
        f"inferred {len(encoded):,} documents; {unknown:,} of {unknown + encoded.num_tokens:,} "
        "tokens were unknown to the fit, and skipped",
    )
