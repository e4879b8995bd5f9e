"""The zoo by name: which settings each model has, the default choices, and weak hyperpriors."""

import math
from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from importlib.util import find_spec
from typing import Any

import pandas as pd
from numpyro.distributions import LogNormal

from crosstopic.corpus import CrosstopicError, Encoder, Lexicon
from crosstopic.corpus.internal import are_main, is_held_out
from crosstopic.models.bases import FOREST_SETTINGS, LEXICON_SETTINGS
from crosstopic.models.zoo import (
    LDA,
    MLSLDA,
    PLTM,
    CBiLDA,
    EncoderTransfer,
    SoftLink,
    TreePLTM,
    WordTransfer,
)

ZOO: dict[str, Any] = {
    "lda": LDA,
    "pltm": PLTM,
    "word-transfer": WordTransfer,
    "tree-pltm": TreePLTM,
    "encoder-transfer": EncoderTransfer,
    "mlslda": MLSLDA,
    "cbilda": CBiLDA,
    "softlink": SoftLink,
}
DEFAULT_MODEL, DEFAULT_TOPICS = "pltm", 50
_FEW_LINKS = 0.2  # as a share of the largest language's documents
# The median of each weak log-normal prior, and the deviation of its logarithm.
_WEAK_PRIORS = {
    "alpha": (0.3, 2.0),
    "beta": (0.03, 2.0),
    "chi": (2.0, 2.0),
    "growth": (1.1, 0.5),
}


def models_by_level(
    num_topics: int,
    lexicon: Lexicon | None = None,
    encoder: Encoder | None = None,
    *,
    links: bool = True,
) -> dict[str, Any]:
    """Return a model for each mix of the levels of transfer that the resources allow.

    The keys are those of `compare`'s column ``level``. Pass ``links=False`` for unlinked documents.

    Examples
    --------
    >>> list(models_by_level(50, encoder=Encoder()))
    ['none', 'document', 'encoder', 'document+encoder']
    """
    models: dict[str, Any] = {"none": LDA(num_topics)}
    if links:
        models["document"] = PLTM(num_topics)
    if lexicon is not None:
        models["word"] = WordTransfer(num_topics, lexicon)
        if links:
            models["both"] = TreePLTM(num_topics, lexicon)
    if encoder is not None:
        models |= encoder_mixes(EncoderTransfer(num_topics, encoder, lexicon), has_links=links)
    return models


def encoder_mixes(model: EncoderTransfer, *, has_links: bool) -> dict[str, EncoderTransfer]:
    """Return a model's encoder alone, and with its links, its forest and both, by level."""
    defaults = {name: getattr(EncoderTransfer, name) for name in FOREST_SETTINGS}
    flat = replace(model, lexicon=None, induce=None, **defaults)
    has_forest = model.lexicon is not None or bool(model.induce)
    has_links = has_links and model.use_links
    mixes = {
        "encoder": (replace(flat, use_links=False), True),
        "document+encoder": (flat, has_links),
        "word+encoder": (replace(model, use_links=False), has_forest),
        "all": (model, has_links and has_forest),
    }
    return {level: mix for level, (mix, is_possible) in mixes.items() if is_possible}


def models_to_compare(
    has_lexicon: bool, has_encoder: bool = False, *, has_links: bool = True
) -> list[str]:
    """Return the baseline, and a model for each level at which transfer is possible."""
    # With nothing else to compare, PLTM stays, and its error says what is missing.
    linked = has_links or not (has_lexicon or has_encoder)
    possible = {
        "lda": True,
        "pltm": linked,
        "word-transfer": has_lexicon,
        "tree-pltm": has_lexicon and linked,
        "encoder-transfer": has_encoder,
    }
    return [name for name, is_possible in possible.items() if is_possible]


def settings_of(name: str, has_lexicon: bool = True, induces: bool = False) -> set[str]:
    """Return those of a model's fields that have an effect."""
    idle = () if has_lexicon else LEXICON_SETTINGS if induces else FOREST_SETTINGS
    return {field.name for field in fields(ZOO[name])}.difference(idle)


def needs_lexicon(name: str, induces: bool = False) -> bool:
    """Tell whether a model cannot do without a lexicon."""
    own = settings_of(name)
    optional = ZOO[name] in (MLSLDA, EncoderTransfer) or (induces and "induce" in own)
    return "lexicon" in own and not optional


def priors_to_sample(name: str, given: Collection[str]) -> set[str]:
    """Return the priors of a model that can be sampled, and are not among the given settings."""
    # The two stages of soft links are fitted in turn, so they can share no sampled value.
    own = (
        {"beta"}
        if ZOO[name] is SoftLink
        else settings_of(name, "lexicon" in given, "induce" in given)
    )
    return own.intersection(_WEAK_PRIORS).difference(given)


def named_model(
    name: str,
    num_topics: int,
    languages: Sequence[str],
    *,
    sample_priors: bool = False,
    alpha_by_topic: bool = False,
    **given: Any,
) -> Any:
    """Return a model with those of the given settings that it has."""
    own = settings_of(name, "lexicon" in given, "induce" in given)
    settings = {setting: value for setting, value in given.items() if setting in own}
    for prior in priors_to_sample(name, given) if sample_priors else ():
        median, spread = _WEAK_PRIORS[prior]
        weak = LogNormal(math.log(median), spread)
        if prior == "alpha" and alpha_by_topic:
            settings[prior] = weak.expand([num_topics])
        elif prior == "beta" and "emission" not in own and not given.get("background"):
            settings[prior] = dict.fromkeys(languages, weak)
        elif prior != "growth" or ("lexicon" in given and given["lexicon"].is_ontology):
            settings[prior] = weak
    return ZOO[name](num_topics, **settings)


def choose_model(
    documents: pd.DataFrame, *, has_lexicon: bool, has_encoder: bool, target: str | None = None
) -> tuple[str, str]:
    """Return the name of the model that uses all that there is, and the reason in words.

    ``has_lexicon`` covers induced pairs, and ``target`` is a column that was asked to be learnt.
    """
    sizes, links = documents["lang"].value_counts(), count_links(documents)
    sizes = sizes[are_main(sizes)]
    found = {
        f"{links:,} link{'s' * (links > 1)}": links > 0,
        "word pairs": has_lexicon,
        "an encoder": has_encoder,
    }
    means = " and ".join(what for what, is_there in found.items() if is_there)
    tied = f"{means or 'nothing'} can tie the languages together"
    training = documents[~is_held_out(documents)]
    if target or ("response" in training and training["response"].notna().any()):
        learning = f"there are {target or 'response'}s to learn"
        advice = "; a lexicon or an encoder would" * (not means)
        return "mlslda", learning if len(sizes) == 1 else f"{learning}, and {tied}{advice}"
    if len(sizes) == 1:
        return "lda", "the documents are in one language"
    if has_encoder:
        return "encoder-transfer", tied
    if has_lexicon:
        return "tree-pltm" if links else "word-transfer", tied
    if links:
        few = links < _FEW_LINKS * int(sizes.max())
        return "pltm", tied + "; with so few, a lexicon or an encoder would help" * few
    if find_spec("sentence_transformers") is None:
        raise CrosstopicError(
            f"{tied}: link the documents, give a lexicon or aligned word vectors, or get the "
            "default encoder with pip install 'crosstopic[encoder]'"
        )
    return "encoder-transfer", "without links or a lexicon, it takes the default encoder"


def count_links(documents: pd.DataFrame) -> int:
    """Count the links that join two or more languages."""
    if "link" not in documents:
        return 0
    return int((documents.groupby("link")["lang"].nunique() > 1).sum())
