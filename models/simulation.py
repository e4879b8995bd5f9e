"""Draw documents from a program."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from numpyro import handlers

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import is_held_out, metadata_of
from crosstopic.models.distributions import DirichletForest, Labels, Responses, Words
from crosstopic.models.responses import class_labels, class_numbers, response_scale
from crosstopic.models.tokens import offsets_of


def simulate(
    model: Callable[[Corpus], Any], corpus: Corpus, seed: int = 0
) -> tuple[pd.DataFrame, dict[str, NDArray[Any]]]:
    """Draw documents of the same shape as a corpus's from a program.

    Documents keep their languages, links, lengths and other columns; under C-BiLDA only each
    group's length is kept. Rated documents get new responses, on the scale of the old ones. If the
    corpus has no responses at all, a supervised model rates every document, in standard units.
    A model of labels gives each labelled document a new one from among the corpus's classes.

    Returns
    -------
    documents : DataFrame
        With a ``tokens`` column of words from the corpus's vocabulary.
    parameters : dict
        The true value of every latent site: ``theta`` (group, topic), ``z`` (token,) in the order
        of the new documents' tokens, ``phi_<language>`` (topic, word), and so on.
    """
    if not isinstance(corpus, Corpus):
        raise CrosstopicError(f"simulate needs a Corpus, not a {type(corpus).__name__}")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise CrosstopicError(f"seed must be a whole number from 0 up to 2**63 - 1, not {seed!r}")
    if isinstance(model, type) or not callable(model):
        raise CrosstopicError(f"model must be a callable of a corpus, like PLTM(20), not {model!r}")
    shape = corpus
    if is_held_out(metadata_of(corpus)).any():  # a fit must not see their values, but they get some
        shape = corpus.encode(corpus.documents.drop(columns="split"))
    if np.isnan(corpus.responses).all() and len(corpus) > 1:
        ramp = np.arange(len(corpus), dtype=float)
        standard = (ramp - ramp.mean()) / ramp.std()
        shape = shape.with_tokens(shape.word_ids, shape.document_offsets, standard)
    with jax.enable_x64(True):
        # Compiled as a whole, which is many times quicker than operation by operation.
        drawn = jax.jit(partial(_draw, model, shape))(jax.random.key(seed))
        homes, words, standard, classes, parameters = jax.tree.map(np.array, drawn)
    order, responses = np.argsort(homes, kind="stable"), None
    if standard is not None:
        mean, deviation = response_scale(shape)
        responses = mean + deviation * standard
    parameters["z"] = parameters["z"][order]
    offsets = offsets_of(np.bincount(homes, minlength=len(corpus)))
    documents = corpus.with_tokens(words[order], offsets, responses).documents
    if classes is not None:
        labels = pd.Series(class_labels(shape, class_numbers(shape)))
        documents["label"] = labels.reindex(classes).reset_index(drop=True)
    return documents, parameters


def _draw(model: Callable[[Corpus], Any], corpus: Corpus, key: Any) -> tuple[Any, ...]:
    """Return each token's document and word, any responses and classes, and the latent values."""
    program = handlers.seed(handlers.uncondition(model), rng_seed=key)
    trace = handlers.trace(program).get_trace(corpus)
    sites = {name: site for name, site in trace.items() if site["type"] == "sample"}
    if "words" not in sites or not isinstance(sites["words"]["fn"], Words):
        raise CrosstopicError("the program observes no words; end it with observe_words")
    tokens, parameters, responses, classes = sites["words"]["fn"].tokens, {}, None, None
    for name, site in sites.items():
        if isinstance(site["fn"], Responses):
            responses = jnp.full(len(corpus), jnp.nan).at[site["fn"].rated].set(site["value"])
        elif isinstance(site["fn"], Labels):
            classes = jnp.full(len(corpus), -1).at[site["fn"].labelled].set(site["value"])
        elif isinstance(site["fn"], DirichletForest):
            for lang, table in site["fn"].word_probabilities(site["value"]).items():
                parameters[f"phi_{lang}"] = table
        if not site["infer"].get("was_observed"):
            parameters[name] = site["value"]
    parameters["z"] = tokens.topics()
    return tokens.homes(), sites["words"]["value"], responses, classes, parameters
