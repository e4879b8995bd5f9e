"""Make the figures and tables of docs/figures.md.

    python benchmarks/paper.py DATA [PART ...]

DATA holds corpora/NAME/LANG.jsonl.gz and lexicons/muse/en-LANG.dict.gz. Fits are kept under --work,
so an interrupted run goes on where it stopped. Tables are printed as Markdown.
"""

import argparse
from pathlib import Path

import pandas as pd
import paper_data

from crosstopic.analysis import compare, comparison_report, experiments, plot_comparison
from crosstopic.corpus import read_lexicon
from crosstopic.models import LDA, PLTM, TreePLTM, WordTransfer

LANGUAGES = ("ar", "de", "es", "ru", "zh")
EXPERIMENTS = ("sampling", "downsampling", "entropy", "downstream")
SHOWN = ("retrieval", "heldout_crosslingual", "target_risk", "cvl", "cnpmi")


def muse(data, lang):
    return read_lexicon(data / "lexicons" / "muse" / f"en-{lang}.dict.gz")


def run_experiment(name, lang, arguments):
    train, reference, test = paper_data.pair_documents(arguments.data, lang)
    options = {"reference": reference}
    if name == "downsampling":
        sweeps = 500 if lang in ("de", "zh") else 1000  # the two large corpora
        options |= {"lexicon": muse(arguments.data, lang), "num_sweeps": sweeps}
    elif name == "downstream":
        options = {"test": test, "measure_at": (1, 5, 20, 200)}
    run = getattr(experiments, name)
    return run(train, source="en", out=arguments.work / lang, **options, **shared(arguments))


def shared(arguments):
    return {"store": arguments.work / "runs", "workers": arguments.workers}


def saved_experiment(name, work):
    """Join the tables that each language's run wrote."""

    def joined(ending):
        files = [work / lang / f"{name}{ending}.csv" for lang in LANGUAGES]
        return pd.concat(map(pd.read_csv, files), ignore_index=True)

    points = joined("_map") if name == "downstream" else None
    return experiments.Experiment(name, joined(""), joined("_sizes"), points)


def show_experiment(name, arguments):
    if not arguments.redraw:
        for lang in LANGUAGES:
            run_experiment(name, lang, arguments)
    experiment = saved_experiment(name, arguments.work)
    print_table(experiment.sizes.set_index("target"))
    findings = experiment.findings
    signs = findings.result.map({"holds": "✓", "does not hold": "✗", "inconclusive": "?"})
    cells = findings.assign(cell=signs + " " + findings.measured)
    print_table(cells.pivot_table("cell", "finding", "target", "first", sort=False))
    if name == "entropy":  # as in the paper
        table = experiment.table[experiment.table.target == "de"]
        experiment = experiments.Experiment(name, table, experiment.sizes)
    for stem, figure in experiment.figures().items():
        figure.savefig(arguments.images / f"{stem}.png", dpi=90)


def show_levels(arguments):
    from matplotlib.figure import Figure

    documents = paper_data.read(arguments.data, "debian-descriptions", "de")
    lexicon = muse(arguments.data, "de")
    models = {
        "none": LDA(50, alpha=1.0),
        "documents": PLTM(50, alpha=1.0),
        "words": WordTransfer(50, lexicon, alpha=1.0),
        "both": TreePLTM(50, lexicon, alpha=1.0),
    }
    options = {"links": [314, 3144], "subsets": 1, "num_chains": 3, "num_sweeps": 500}
    table = compare(models, documents, chain="each", **options, **shared(arguments))
    show_comparison("levels", table, arguments)
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for ax, measure in zip(figure.subplots(1, 2), ("retrieval", "target_risk"), strict=True):
        plot_comparison(table, measure, ax=ax)
    figure.savefig(arguments.images / "levels.png", dpi=90)


def show_low_resource(arguments):
    documents = paper_data.low_resource(arguments.data)
    table = compare({"PLTM": PLTM(50, alpha=1.0)}, documents, chain="each", **shared(arguments))
    show_comparison("low-resource", table, arguments)


def show_comparison(name, table, arguments):
    table.to_csv(arguments.work / f"{name}.csv")
    comparison_report(table, arguments.work / f"{name}.html")
    cells = {
        measure: table[measure].map("{:.3f}".format)
        + table[f"{measure}_sd"].map(" ± {:.3f}".format)
        for measure in (*SHOWN, "retrieval_linked_only")
        if measure in table
    }
    print_table(pd.DataFrame(cells).join(table[["transfer", "verdict", "error"]]))
    print(table.attrs["conclusion"], *table.attrs["advice"], *table.attrs["notes"], sep="\n")


def print_table(table):
    table = table.reset_index()
    for row in [table.columns, ["---"] * table.shape[1], *table.to_numpy()]:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def main():
    comparisons = {"levels": show_levels, "low-resource": show_low_resource}
    parts = [*EXPERIMENTS, *comparisons]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--work", type=Path, default=Path("build/paper"))
    parser.add_argument("--images", type=Path, default=Path("docs/images"))
    parser.add_argument("--workers", type=int, help="threads, by default one for each core")
    parser.add_argument("--redraw", action="store_true", help="use the experiments' saved tables")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)!r}")
    arguments.images.mkdir(parents=True, exist_ok=True)
    for part in arguments.parts or parts:
        print(f"## {part}\n", flush=True)
        if part in comparisons:
            comparisons[part](arguments)
        else:
            show_experiment(part, arguments)


if __name__ == "__main__":
    main()
