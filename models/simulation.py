"""Draw documents from a program."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from numpyro import handlers

from crosstopic.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.models.distributions import DirichletForest, Responses, Words
from crosstopic.models.responses import response_scale
from crosstopic.models.tokens import offsets_of


def simulate(
    model: Callable[[Corpus], Any], corpus: Corpus, seed: int = 0
) -> tuple[pd.DataFrame, dict[str, NDArray[Any]]]:
    """Draw documents of the same shape as a corpus's from a program.

    Documents keep their languages, links, lengths and other columns; under C-BiLDA only each
    group's length is kept. Rated documents get new responses, on the scale of the old ones. If the
    corpus has no responses at all, a supervised model rates every document, in standard units.

    Returns
    -------
    documents : DataFrame
        With a ``tokens`` column of words from the corpus's vocabulary.
    parameters : dict
        The true value of every latent site: ``theta`` (group, topic), ``z`` (token,) in the order
        of the new documents' tokens, ``phi_<language>`` (topic, word), and so on.
    """
    shape = corpus
    if np.isnan(corpus.responses).all() and len(corpus) > 1:
        ramp = np.arange(len(corpus), dtype=float)
        standard = (ramp - ramp.mean()) / ramp.std()
        shape = corpus.with_tokens(corpus.word_ids, corpus.document_offsets, standard)
    with jax.enable_x64(True):
        program = handlers.seed(handlers.uncondition(model), rng_seed=seed)
        trace = handlers.trace(program).get_trace(shape)
        sites = {name: site for name, site in trace.items() if site["type"] == "sample"}
        return _assemble(corpus, shape, sites)


def _assemble(
    corpus: Corpus, shape: Corpus, sites: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, NDArray[Any]]]:
    if "words" not in sites or not isinstance(sites["words"]["fn"], Words):
        raise CrosstopicError("the program observes no words; end it with observe_words")
    tokens = sites["words"]["fn"].tokens
    homes = np.asarray(tokens.homes())
    order = np.argsort(homes, kind="stable")
    parameters, responses = {}, None
    for name, site in sites.items():
        if isinstance(site["fn"], Responses):
            mean, deviation = response_scale(shape)
            responses = np.full(len(corpus), np.nan)
            responses[site["fn"].rated] = mean + deviation * np.asarray(site["value"])
        elif isinstance(site["fn"], DirichletForest):
            for lang, table in site["fn"].word_probabilities(site["value"]).items():
                parameters[f"phi_{lang}"] = np.asarray(table)
        if not site["infer"].get("was_observed"):
            parameters[name] = np.asarray(site["value"])
    parameters["z"] = np.asarray(tokens.topics())[order]
    offsets = offsets_of(np.bincount(homes, minlength=len(corpus)))
    drawn = corpus.with_tokens(np.asarray(sites["words"]["value"])[order], offsets, responses)
    return drawn.documents, parameters
