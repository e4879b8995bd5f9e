"""From the arguments to models of the zoo, and to the options that run their chains."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import pandas as pd

from crosstopic.analysis import connect
from crosstopic.cli.arguments.fit_options import PROCESS
from crosstopic.cli.arguments.groups import AUTO, ENCODER, MODEL, SETTINGS, TARGETS
from crosstopic.cli.console import note, progress
from crosstopic.cli.options import for_languages, given, name_of, only_with, refuse
from crosstopic.corpus import CrosstopicError, Encoder, Lexicon, read_seeds
from crosstopic.inference.internal import STARTS, on_compiling
from crosstopic.models.internal import catalogue

_COMPILING = "compiling the sampler, which can take a minute; later runs skip this"


@contextmanager
def running_options(args: Namespace) -> Iterator[dict[str, Any]]:
    """Yield the library's options for where chains run, connected to any scheduler."""
    options = given(args, *PROCESS, "--store")
    with (
        on_compiling(lambda: note(args, _COMPILING)),
        nullcontext() if args.scheduler is None else connect(args.scheduler) as client,
    ):
        yield options | {"progress": progress(args), "executor": client}


def takes_lexicon(*names: str) -> bool:
    """Tell whether any of some models can use a lexicon."""
    return any("lexicon" in catalogue.settings_of(name) for name in names)


def targets(args: Namespace) -> tuple[str | None, str | None]:
    """Return the column to learn and the language to transfer to. ``--target`` names both."""
    if not isinstance(getattr(args, "target", None), str):  # an experiment's is a list of languages
        return None, None
    values = [each.strip() for each in args.target.split(",")]
    columns = [each for each in values if each in TARGETS]
    languages = [each for each in values if each not in TARGETS]
    if len(columns) > 1 or len(languages) > 1:
        raise CrosstopicError("--target takes one language, label or response, or one of each")
    return columns[0] if columns else None, languages[0] if languages else None


def check_model_options(args: Namespace, *names: str) -> None:
    """Refuse an option that applies to none of the models, before any file is read."""
    induce = getattr(args, "induce", None) or ()  # experiments have no such option
    for name in names:
        if catalogue.needs_lexicon(name, bool(induce)) and not args.lexicon:
            other = ", or --induce" if "induce" in catalogue.settings_of(name) else ""
            raise CrosstopicError(f"the model {name} needs a --lexicon{other}")
    for has_lexicon, hint in ((True, ""), (bool(args.lexicon), " without a --lexicon")):
        used = {
            each
            for name in names
            for each in catalogue.settings_of(name, has_lexicon, bool(induce))
        }
        unused = [flag for flag in SETTINGS if name_of(flag) not in used]
        refuse(args, unused, f"does not apply to {' or '.join(names)}{hint}")
    if "encoder" not in used and "encoder" not in induce:
        refuse(args, ENCODER, f"does not apply to {' or '.join(names)}; try encoder-transfer")
    if given(args, "--prevalence", *ENCODER) or "encoder-transfer" in names:
        refuse(args, ["--alpha-by-topic"], "does not apply, as features give topics their sizes")
    if column := targets(args)[0]:
        if not any("target" in catalogue.settings_of(name) for name in names):
            raise CrosstopicError(f"--target {column} applies only to --model mlslda")
        if column == "label":
            refuse(args, ["--sigma2"], "does not apply to labels")
    only_with(args, ["--alpha-by-topic"], "--sample-priors")
    settings = given(args, *SETTINGS, "--lexicon")
    sampled = {prior for name in names for prior in catalogue.priors_to_sample(name, settings)}
    if not sampled:
        refuse(args, ["--sample-priors"], "has nothing to sample, as each prior is given a value")
    if "alpha" not in sampled:
        refuse(args, ["--alpha-by-topic"], "does not apply with --alpha, or to softlink")


def check_single_model(args: Namespace, name: str) -> None:
    """Refuse an option that does not apply to the one model of a command."""
    if name == AUTO:  # `chosen_model` checks them, once the documents are read
        return
    check_model_options(args, name)
    if not takes_lexicon(name):
        refuse(args, ["--lexicon"], f"does not apply to {name}; choose another --model")
    if "source" not in catalogue.settings_of(name):
        refuse(args, ["--source"], f"does not apply to {name}")
    elif getattr(args, "init", None) in STARTS:
        refuse(args, ["--init"], f"{args.init} does not apply to {name}, which has its own start")


def chosen_model(args: Namespace, name: str, documents: pd.DataFrame) -> str:
    """Return a model's name. For ``auto``, have one chosen, and say why."""
    if name != AUTO:
        return name
    name, reason = catalogue.choose_model(
        documents,
        has_lexicon=bool(args.lexicon or args.induce),
        has_encoder=bool(given(args, *ENCODER)),
        target=targets(args)[0],
    )
    note(args, f"chose the model {name}: {reason}")
    check_single_model(args, name)
    return name


def model_of(
    args: Namespace,
    name: str,
    num_topics: int,
    languages: Sequence[str],
    lexicon: Lexicon | None,
    encoder: Encoder | None = None,
) -> Any:
    """Return a model of the zoo with those of the options that apply to it."""
    options = given(args, *MODEL, "--source") | prior_options(args, languages)
    if "seeds" in options:
        options["seeds"] = read_seeds(options["seeds"])
    if column := targets(args)[0]:
        options["target"] = column
    if lexicon is not None:
        options["lexicon"] = lexicon
    if encoder is not None:
        options["encoder"] = encoder
        if args.induce:
            options["induce"] = [encoder if each == "encoder" else each for each in args.induce]
    if lexicon is None or not lexicon.is_ontology:
        refuse(args, ["--growth"], "applies only to an ontology, such as a wordnet")
        in_grid = args.command == "compare"
        names = (args.model or catalogue.models_to_compare(bool(lexicon))) if in_grid else [name]
        if not any(catalogue.priors_to_sample(each, options) - {"growth"} for each in names):
            refuse(
                args, ["--sample-priors"], "has nothing to sample, as only an ontology has a growth"
            )
    return catalogue.named_model(name, num_topics, languages, **options)


def prior_options(args: Namespace, languages: Sequence[str]) -> dict[str, Any]:
    """Return α and β as the models take them."""
    options = {}
    if args.alpha is not None:
        options["alpha"] = args.alpha[0] if len(args.alpha) == 1 else args.alpha
    if args.beta is not None:
        options["beta"] = for_languages(args, "--beta", languages)
    return options
