"""The options that choose a model and its priors, and those that run its chains."""

import argparse
import dataclasses
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from crosstopic.cli import values
from crosstopic.cli.console import UsageError, progress
from crosstopic.cli.outputs import path

if TYPE_CHECKING:
    from crosstopic.corpus import Lexicon

MODELS = {
    "lda": "LDA",
    "pltm": "PLTM",
    "word-transfer": "WordTransfer",
    "tree-pltm": "TreePLTM",
    "mlslda": "MLSLDA",
    "cbilda": "CBiLDA",
    "softlink": "SoftLink",
}
DEFAULT_TOPICS = 50
STARTS = ("auto", "linked", "random")
_FOREST_OPTIONS = ("emission", "growth", "identical_strings", "max_paths")
_FIELDS = ("alpha", "beta", "chi", "sigma2", "source_sweeps", *_FOREST_OPTIONS)
MODEL_OPTIONS = (*_FIELDS, "sample_priors", "alpha_by_topic")
_NEED_A_LEXICON = ("word-transfer", "tree-pltm", "softlink")
# The median of each weak log-normal prior, and the deviation of its logarithm.
_WEAK_PRIORS = {
    "alpha": (0.3, 2.0),
    "beta": (0.03, 2.0),
    "chi": (2.0, 2.0),
    "emission": (100.0, 2.0),
    "growth": (1.1, 0.5),
}


def add_prior_options(group: Any) -> None:
    """Add α and β."""
    group.add_argument(
        "--alpha",
        type=values.listed(values.positive),
        metavar="X",
        help="the prior of a document's topics, PER TOPIC: one value, or K of them with commas",
    )
    group.add_argument(
        "--beta",
        type=values.listed(values.by_language(values.positive)),
        action="extend",
        metavar="X",
        help="the prior of a topic's words: one value or, without a forest, as in en=0.01,de=0.02",
    )


def add_model_options(group: Any) -> None:
    """Add the options of the zoo's models. One that is not given keeps the model's default."""
    add_prior_options(group)
    add = group.add_argument
    number: dict[str, Any] = {"type": values.positive, "metavar": "X"}
    switch: dict[str, Any] = {"action": "store_true", "default": None}
    add("--sample-priors", help="slice-sample each prior that is not given a value", **switch)
    add("--alpha-by-topic", help="with --sample-priors, give each topic its own alpha", **switch)
    add("--emission", help="with a forest: the prior of a word among its synonyms", **number)
    add("--growth", help="with an ontology: the priors' factor at each level", **number)
    add("--max-paths", type=values.count, metavar="N", help="with a forest: the most for a word")
    add(
        "--identical-strings",
        action=argparse.BooleanOptionalAction,
        help="with a forest: whether words that are spelled alike count as translations",
    )
    add("--sigma2", help="mlslda: fix the noise variance of the standardised response", **number)
    add("--chi", help="cbilda: how evenly a topic spreads over a group's languages", **number)
    add("--source-sweeps", type=values.natural, metavar="N", help="softlink: the source's sweeps")


def add_sampling_options(parser: argparse.ArgumentParser, chains: int | str) -> Any:
    """Add how long and where the chains run, and return the group. ``chains`` is for the help."""
    group = parser.add_argument_group("sampling")
    add = group.add_argument
    add("--sweeps", type=values.natural, metavar="N", help="in each chain (default: 1000)")
    add("--chains", type=values.count, metavar="N", help=f"how many (default: {chains})")
    add("--seed", type=values.natural, metavar="N", help="decides every draw (default: 0)")
    add = group.add_mutually_exclusive_group().add_argument
    add("--workers", type=values.count, metavar="N", help="threads (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster, as in tcp://HOST:8786")
    return group


def add_grid_options(
    parser: argparse.ArgumentParser, chains: int | str, start: str = "auto"
) -> None:
    """Add the options of a command that makes many fits. The defaults are for the help."""
    add = add_sampling_options(parser, chains).add_argument
    add("--init", choices=STARTS, help=f"how the chains start (default: {start})")
    add(
        "--store",
        type=path,
        metavar="FOLDER",
        help="keep each finished fit here, so that the same command goes on where it stopped",
    )


def sampling_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return those of the library's options that decide the draws."""
    names = {"sweeps": "num_sweeps", "chains": "num_chains"}
    found = values.given(args, (*names, "seed", "record_every"))
    return {names.get(name, name): value for name, value in found.items()}


@contextmanager
def running_options(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Yield the library's options for where chains run, connected to any scheduler."""
    options = {"progress": progress(args), **values.given(args, ["workers"])}
    if args.scheduler is None:
        yield options
        return
    from crosstopic.analysis import connect

    with connect(args.scheduler) as client:
        yield options | {"executor": client}


def check_model_options(args: argparse.Namespace, names: Sequence[str]) -> None:
    """Refuse an option that applies to none of the models, before any file is read."""
    for name in names:
        if name in _NEED_A_LEXICON and not args.lexicon:
            raise UsageError(f"the model {name} needs a --lexicon")
    used = {option for name in names for option in _options_of(args, name)}
    hint = " without a --lexicon" if "mlslda" in names and not args.lexicon else ""
    why = f"does not apply to {' or '.join(names)}"
    values.refuse(args, (each for each in _FOREST_OPTIONS if each not in used), why + hint)
    values.refuse(args, (each for each in _FIELDS if each not in used), why)
    if not values.given(args, ["sample_priors"]):
        values.refuse(args, ["alpha_by_topic"], "applies only with --sample-priors")
        return
    sampled = {prior for name in names for prior in _sampled_priors(args, name)}
    if not sampled:
        raise UsageError("--sample-priors has nothing to sample, as each prior is given a value")
    if "alpha" not in sampled:
        values.refuse(args, ["alpha_by_topic"], "does not apply with --alpha, or to softlink")


def takes_lexicon(name: str) -> bool:
    """Tell whether a model can use a lexicon."""
    return name in (*_NEED_A_LEXICON, "mlslda")


def model_of(
    args: argparse.Namespace,
    name: str,
    num_topics: int,
    languages: Sequence[str],
    lexicon: "Lexicon | None",
) -> Any:
    """Return a model of the zoo with those of the options that apply to it."""
    options = values.given(args, _options_of(args, name)) | prior_options(args, languages)
    if takes_lexicon(name):
        options["lexicon"] = lexicon
    if name == "softlink":
        options["source"] = args.source
    has_levels = lexicon is not None and lexicon.is_ontology
    if not has_levels:
        values.refuse(args, ["growth"], "applies only to an ontology, such as a wordnet")
    if values.given(args, ["sample_priors"]):
        from numpyro.distributions import LogNormal

        for prior in _sampled_priors(args, name):
            median, spread = _WEAK_PRIORS[prior]
            if prior != "growth" or has_levels:
                options[prior] = LogNormal(math.log(median), spread)
        if args.alpha_by_topic and "alpha" in _sampled_priors(args, name):
            options["alpha"] = options["alpha"].expand([num_topics])
        if args.beta is None and "emission" not in _options_of(args, name):
            options["beta"] = dict.fromkeys(languages, options["beta"])
    return _class_of(name)(num_topics, **options)


def prior_options(args: argparse.Namespace, languages: Sequence[str]) -> dict[str, Any]:
    """Return α and β as the models take them."""
    options = {}
    if args.alpha is not None:
        options["alpha"] = args.alpha[0] if len(args.alpha) == 1 else args.alpha
    if args.beta is not None:
        options["beta"] = values.for_languages("beta", args.beta, languages)
    return options


def _class_of(name: str) -> Any:
    from crosstopic import models

    return getattr(models, MODELS[name])


def _options_of(args: argparse.Namespace, name: str) -> list[str]:
    fields = [field.name for field in dataclasses.fields(_class_of(name)) if field.name in _FIELDS]
    return [field for field in fields if args.lexicon or field not in _FOREST_OPTIONS]


def _sampled_priors(args: argparse.Namespace, name: str) -> list[str]:
    # The two stages of soft links are fitted in turn, so they can share no sampled value.
    options = ["beta"] if name == "softlink" else _options_of(args, name)
    return [each for each in options if each in _WEAK_PRIORS and getattr(args, each) is None]
