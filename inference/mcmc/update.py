"""Start a fit's chains anew on its documents and on further ones."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, overlap, warn
from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.extension import extended_structure
from crosstopic.inference.factors.features import FeaturePrior
from crosstopic.inference.mcmc.starts import chain_from, with_rest_inferred
from crosstopic.inference.mcmc.workers import SAMPLERS
from crosstopic.inference.samplers.moves import moves_for, useful_moves
from crosstopic.inference.samplers.protocol import Sampler
from crosstopic.inference.state import FROM_A_FIT, FitState
from crosstopic.inference.structure import Model, Structure, name_of
from crosstopic.models.internal import word_offsets

_STAGE_SWEEPS = 30


def updated_state(
    earlier: FitState,
    word_counts: Any,
    documents: Documents | Corpus,
    model: Model | None,
    options: Mapping[str, Any],
) -> FitState:
    """Return chains before their first sweep. ``word_counts`` are the earlier posterior's."""
    before, old = earlier.corpus, earlier.structure
    corpus = before._extended(documents, options)
    _refuse_repeats(before, corpus)
    offsets = word_offsets(before)
    shifts = word_offsets(corpus)[: len(offsets) - 1] - offsets[:-1]
    numbers = np.arange(offsets[-1]) + np.repeat(shifts, np.diff(offsets))
    as_fitted = corpus._without_links(np.isin(np.arange(len(corpus)), earlier.untied))
    if model is None:
        structure = extended_structure(earlier, as_fitted, numbers)
    else:
        structure = _structure_of(model, old, as_fitted)
    # A whole lexicon or encoder has the words that were held back.
    is_held = model is None and not structure.document_prior.has_encoder
    held_pairs = numbers[earlier.held_pairs[: None if is_held else 0]]
    counts, added = word_counts.tocoo(), corpus.languages[len(before.languages) :]
    step = (
        f"from {len(before):,} to {len(corpus):,} documents and from {offsets[-1]:,} to "
        f"{word_offsets(corpus)[-1]:,} words, after {earlier.num_sweeps:,} sweeps"
    )
    state = replace(
        earlier,
        model_name=earlier.model_name if model is None else name_of(model),
        corpus=corpus,
        structure=structure,
        start=FROM_A_FIT,
        num_sweeps=0,
        held_pairs=held_pairs,
        updates=(*earlier.updates, step),
        earlier_counts=sparse.coo_array(
            (counts.data, (numbers[counts.row], counts.col)),
            (word_offsets(corpus)[len(before.languages)], old.num_topics),
        ),
    )
    if not (len(held_pairs) or len(earlier.untied)):
        state = state.with_options(hold_back=0.0)
    if added:
        state = state.with_options(moves=useful_moves(structure, "auto"))
        _warn_if_untied(structure, len(before.languages))
    sampler = SAMPLERS["collapsed"](structure)
    chains = range(len(earlier.chains))
    return state.with_chains(_start(earlier, state, sampler, number) for number in chains)


def _refuse_repeats(before: Corpus, corpus: Corpus) -> None:
    new = corpus.documents.iloc[len(before) :]
    known = new[new["lang"].isin(before.languages)]
    if len(known) and 2 * (seen := overlap(before, before.encode(known)).seen.sum()) > len(new):
        raise CrosstopicError(
            f"{seen:,} of the {len(new):,} documents are in the fit already; give only new ones"
        )


def _structure_of(model: Model, old: Structure, corpus: Corpus) -> Structure:
    from crosstopic.inference.program import read_structure  # which imports JAX

    new = read_structure(model, corpus)
    if new.num_topics != old.num_topics:
        raise CrosstopicError(
            f"the fit has {old.num_topics} topics, but model has {new.num_topics}"
        )
    if len({getattr(each.words.seed_words, "names", None) for each in (old, new)}) > 1:
        raise CrosstopicError("model must seed the same topics as the fit, whose numbers stay")
    return new


def _warn_if_untied(structure: Structure, num_earlier: int) -> None:
    layout, prior = structure.layout, structure.document_prior
    if not structure.forest.num_concepts and not prior.has_encoder and prior.borrowing() is None:
        linked = layout.tokens.document_languages[layout.is_linked]
        for position, lang in enumerate(structure.forest.languages):
            if position >= num_earlier and position not in linked:
                warn(f"nothing ties {lang} to the other languages, so its topics are not theirs")


def _start(earlier: FitState, state: FitState, sampler: Sampler, number: int) -> Chain:
    """Infer all tokens' topics under the earlier chain's, and then fit what that cannot reach."""

    def after(chosen: Any) -> Chain:
        batch = sampler.load([chain], layout.part(chosen))
        batch.sweep(_STAGE_SWEEPS, moves_for(structure))
        return batch.chain(0)

    structure, layout = state.structure, state.structure.layout
    chain = _with_weights(earlier, structure, chain_from(earlier, state, number), number)
    languages = layout.tokens.document_languages
    if (stages := structure.document_prior.stages(languages)) is not None:
        return after(stages[0])  # which the sweeps then leave alone
    # From random topics, a new language's unlinked documents would form topics of their own.
    is_tied = (languages < len(earlier.corpus.languages)) | layout.is_linked
    if layout.tokens.lengths[~is_tied].any():
        return with_rest_inferred(structure, after(is_tied), is_tied)
    return chain


def _with_weights(earlier: FitState, new: Structure, chain: Chain, number: int) -> Chain:
    """Express Λ in the new features, whose scales and axes differ from the earlier ones."""
    old, before, now = earlier.structure, earlier.structure.document_prior, new.document_prior
    if not (isinstance(before, FeaturePrior) and isinstance(now, FeaturePrior)):
        return chain
    if new.priors.hyperprior("weights") is None:
        return chain
    weights = old.priors.parameters(earlier.chains[number].values)["weights"]
    features = now.features.matrix[now.rows[: len(before.rows)]]
    change = np.linalg.lstsq(features, before.features.matrix[before.rows], rcond=1e-3)[0]
    return replace(chain, values={**chain.values, new.priors.roles["weights"]: weights @ change.T})
