"""Carry a fit's structure over to a corpus with more documents, without the program.

``numbers`` are always the earlier words' numbers in that corpus.
"""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError, Encoder, Lexicon
from crosstopic.inference.arrays.priors import Floats, Priors
from crosstopic.inference.arrays.schedule import Tokens
from crosstopic.inference.factors.documents import SharedPrior
from crosstopic.inference.factors.factor import Factor
from crosstopic.inference.factors.features import FeaturePrior
from crosstopic.inference.factors.labels import ClassLabels
from crosstopic.inference.factors.languages import LanguageFactor
from crosstopic.inference.factors.response import Response
from crosstopic.inference.factors.soft_links import SoftLinks
from crosstopic.inference.factors.words import WordLevel
from crosstopic.inference.state import FitState
from crosstopic.inference.structure import Structure
from crosstopic.models import Forest
from crosstopic.models.internal import (
    EncoderFeatures,
    Features,
    Indices,
    extended_forest,
    response_scale,
    soft_links,
    standard_responses,
    word_offsets,
)


def extended_structure(state: FitState, corpus: Corpus, numbers: Indices) -> Structure:
    """Return the fit's model on the corpus, or say what only the model itself has."""
    old = state.structure
    factors = tuple(_extended(factor, state.corpus, corpus, numbers) for factor in old.factors)
    # A model that would use links leaves no trace of that in a corpus without any.
    is_linked = np.bincount(old.groups).max() > 1 or state.model_name == "MLSLDA"
    if isinstance(old.document_prior, FeaturePrior):
        is_linked = old.document_prior.features.linked
    groups = corpus.document_groups if is_linked else np.arange(len(corpus))
    structure = Structure(old.num_topics, groups, factors, old.priors, Tokens.of(corpus))
    structure = replace(structure, priors=_priors(old, structure))
    structure.check(corpus)
    return structure


def _needs_model(reason: str) -> NoReturn:
    raise CrosstopicError(
        f"{reason}; give update the model too, as model= or as --model with its options"
    )


def _extended(factor: Factor, earlier: Corpus, corpus: Corpus, numbers: Indices) -> Factor:
    added = ", ".join(corpus.languages[len(earlier.languages) :])
    uses_lexicon = isinstance(factor, WordLevel) and not factor.forest.is_flat
    if added and (uses_lexicon or isinstance(factor, SoftLinks)):
        is_tied = not isinstance(factor, WordLevel) or factor.forest.num_concepts
        _needs_model(f"the fit holds no {'lexicon' if is_tied else 'background'} for {added}")
    if isinstance(factor, WordLevel):
        forest = factor.forest
        forest = extended_forest(forest, corpus, numbers) if uses_lexicon else Forest.flat(corpus)
        seeds = factor.seed_words
        seeds = seeds and replace(seeds, words=numbers[seeds.words])
        return replace(factor, forest=forest, seed_words=seeds)
    if isinstance(factor, SoftLinks):
        return _soft_links(factor, corpus, numbers)
    if isinstance(factor, FeaturePrior):
        features = _features(factor.features, corpus, numbers)
        return replace(factor, rows=features.rows, features=features)
    if isinstance(factor, Response):
        return Response(standard_responses(corpus), *response_scale(corpus))
    if isinstance(factor, ClassLabels):
        return ClassLabels.of(corpus)
    if type(factor) not in (SharedPrior, LanguageFactor):
        _needs_model(f"only the program can give new documents its factor {factor.kind!r}")
    return factor


def _soft_links(links: SoftLinks, corpus: Corpus, numbers: Indices) -> SoftLinks:
    """Link all documents anew, by the word pairs that the fit holds."""
    if not len(links.pairs):
        _needs_model("the fit does not hold the word pairs behind its soft links")
    words = [(lang, word) for lang, own in corpus.vocabulary.items() for word in own]
    pairs = [{words[at][0]: [words[at][1]] for at in pair} for pair in numbers[links.pairs]]
    source = corpus.languages[links.source]
    weights, used, record = soft_links.soft_links(
        corpus, Lexicon.from_concepts(pairs), source, False
    )
    return replace(links, weights=weights, pairs=used, record=record)


def _features(old: Features, corpus: Corpus, numbers: Indices) -> Features:
    """Make the features anew, since a column may have new levels or a wider range."""
    if old.given is not None:
        _needs_model("the features were given as a matrix, which lacks the new documents")
    vectors, revision = old.encoder, old.encoder_revision
    if old.reads_embeddings:
        vectors = EncoderFeatures.of(corpus, Encoder.from_documents())
    elif vectors is not None and len(numbers) < word_offsets(corpus)[-1]:
        if not revision:  # which only an encoder has that can be loaded by its name
            _needs_model(f"the fit holds no vectors from {old.encoder_name} for the new words")
        encoder = Encoder(old.encoder_name)
        if encoder.revision != revision:  # it was fine-tuned, given a prompt, or has changed since
            _needs_model(f"{old.encoder_name} no longer loads as the encoder that the fit has")
        vectors = EncoderFeatures.of(corpus, encoder)
    features = Features.of(corpus, old.design and old.design.formula, vectors, linked=old.linked)
    return replace(features, encoder_name=old.encoder_name, encoder_revision=revision)


def _priors(old: Structure, new: Structure) -> Priors:
    """Give a new language the first one's β, and new words, classes or features their prior."""
    roles, fixed, sampled = dict(old.priors.roles), dict(old.priors.fixed), dict(old.priors.sampled)
    betas = [roles[role] for role in old.words.roles(old.num_topics)]
    for role in (each for each in new.owners if each not in roles):
        roles[role] = betas[0] if betas[0] not in old.owners else role  # shared, or by language
        if betas[0] in fixed:
            fixed[roles[role]] = fixed[betas[0]]
        else:
            sampled[roles[role]] = sampled[betas[0]]

    def resized(name: str, value: Floats, shape: tuple[int, ...]) -> Floats:
        sizes = zip(value.shape[::-1], shape[::-1], strict=False)
        if name in fixed and all(size in (1, full) for size, full in sizes):
            return value
        if np.ptp(value) > 0:
            _needs_model(f"{name} was given value by value, and the new documents need more")
        return np.full(shape, value.flat[0])

    for role, name in roles.items():
        shape = new.owners[role][1].shape
        if name in fixed:
            fixed[name] = resized(name, fixed[name], shape)
        elif sampled[name].shape not in ((), shape):
            own = {key: resized(name, at, shape) for key, at in sampled[name].parameters.items()}
            sampled[name] = replace(sampled[name], parameters=own)
    return Priors(roles, fixed, sampled)
