"""``crosstopic effects``."""

from argparse import Namespace

from crosstopic.analysis import effects, prevalence
from crosstopic.analysis.internal import effects_figure, prevalence_figure, ruler_of, with_labels
from crosstopic.cli import tables
from crosstopic.cli.console import note
from crosstopic.cli.options import claim, given, refuse
from crosstopic.cli.subsets import covariate_options
from crosstopic.inference import load
from crosstopic.inference.internal import topic_number

_LEGEND = (
    "Units are shares of a document, with {level:.0%} intervals. ! marks where chains disagree."
)


def run(args: Namespace) -> None:
    """Print or write a fit's effects, or its topics' shares by some columns."""
    tables.check_suffix(args, *tables.DATA, *tables.PICTURES)
    claim(args, args.out)
    if args.formula is not None:
        refuse(args, ["--by"], "takes the place of a formula; give one of them")
    result, options = load(args.run), given(args, "--level", "--cluster", "--source")
    options |= covariate_options(args, result)
    keys = (int(key) if key.isdecimal() else key for key in args.topics or ())
    topics = list(dict.fromkeys(topic_number(key, result.topic_names) for key in keys)) or None
    if args.by:
        table, plot = prevalence(result, args.by, **options), prevalence_figure
    else:
        table, plot = effects(result, args.formula, **options), effects_figure
    if "cluster" in table:
        note(args, f"the intervals allow for documents of one {table['cluster'][0]} being alike")
    if ruler := ruler_of(table):
        note(args, f"languages are compared by the topics of {ruler}; --source names another")
    for topic, own in table.attrs.get("agreement", {}).items():
        sizes = ", ".join(f"{size:.2f} in {lang}" for lang, size in own.items())
        note(args, f"topic {topic} is estimated by its codes, and correlates with them at {sizes}")
    if topics is not None:
        table = table[table["topic"].isin(topics)]
    named = with_labels(table, result)
    if tables.written(args, table, lambda: plot(named, topics, tables.blank_figure(8))):
        return
    shown = named.assign(topic=named.pop("name"))
    shown = shown.drop(columns=["cluster", "ruler", "note", "coded", "agreement"], errors="ignore")
    shown[""] = (shown["chains_agreeing"] < 1).map({True: "!", False: ""})
    if "note" in table:
        shown[""] = shown[""].mask(table["note"] != "", "no estimate: " + table["note"])
    if not args.by and shown["term"].nunique() > 1:
        shown = shown[shown["term"] != "Intercept"]
    print("\n".join(tables.lines(shown)))
    print(_LEGEND.format(level=args.level or 0.9))
