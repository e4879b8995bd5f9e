"""The zoo by name: which settings each model has, the default choices, and weak hyperpriors."""

import math
from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from typing import Any

from numpyro.distributions import LogNormal

from crosstopic.corpus import Corpus
from crosstopic.models.tokens import document_lengths
from crosstopic.models.zoo import (
    FOREST_SETTINGS,
    LDA,
    LEXICON_SETTINGS,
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
_FIRST_DEFAULTS = {"match_stems": False, "match_phrases": False}
# The median of each weak log-normal prior, and the deviation of its logarithm.
_WEAK_PRIORS = {
    "alpha": (0.3, 2.0),
    "beta": (0.03, 2.0),
    "chi": (2.0, 2.0),
    "emission": (100.0, 2.0),
    "growth": (1.1, 0.5),
}


def models_to_compare(has_lexicon: bool, has_encoder: bool = False) -> list[str]:
    """Return the baseline, and a model for each level at which transfer is possible."""
    of_words = ["word-transfer", "tree-pltm"] if has_lexicon else []
    return ["lda", "pltm", *of_words, *(["encoder-transfer"] if has_encoder else [])]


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
        elif prior == "beta" and "emission" not in own:
            settings[prior] = dict.fromkeys(languages, weak)
        elif prior != "growth" or ("lexicon" in given and given["lexicon"].is_ontology):
            settings[prior] = weak
    return ZOO[name](num_topics, **settings)


def with_first_defaults(model: Any, given: Collection[str]) -> Any:
    """Return a model with version 0.1's values for those settings that were not given."""
    own = {field.name for field in fields(model)}
    defaults = _FIRST_DEFAULTS | ({"beta": 0.1} if "emission" in own and model.beta is None else {})
    return replace(
        model, **{name: defaults[name] for name in own.intersection(defaults).difference(given)}
    )


def heavy_alpha(total: float, corpus: Corpus) -> str | None:
    """Say so if α, summed over the topics, outweighs a document's tokens and blurs its topics."""
    length = corpus.num_tokens / (document_lengths(corpus) > 0).sum()
    if total <= 1.001 * length:  # some defaults equal it
        return None
    return f"alpha sums to {total:.3g}, more than a document's {length:.3g} tokens on average"
