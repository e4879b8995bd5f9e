"""A fit in a few lines."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from crosstopic.inference.arrays.priors import Floats, Values
from crosstopic.inference.results.top_words import in_a_line
from crosstopic.inference.state import BY_MCMC, FitState


def summary_rows(state: FitState, values: Values, log_joints: Floats, best: int) -> dict[str, str]:
    """Return labelled lines about the model, the corpus, the priors' ``values`` and the chains."""
    structure, corpus = state.structure, state.corpus
    options, priors = state.options, structure.priors
    documents = np.bincount(corpus.document_languages, minlength=len(corpus.languages))
    topics = "1 topic" if structure.num_topics == 1 else f"{structure.num_topics} topics"
    steps = corpus.preprocessing
    rows = {
        "model": f"{state.model_name} with {topics}",
        "corpus": f"{len(corpus):,} documents, {corpus.num_tokens:,} tokens",
        "languages": ", ".join(
            f"{lang} ({size:,} documents, {len(corpus.vocabulary[lang]):,} words)"
            for lang, size in zip(corpus.languages, documents, strict=True)
        ),
        "text": steps.pop("preprocessing"),
        **steps,
    }
    for factor in structure.factors:
        rows |= factor.summary(corpus)
    for name, value in values.items():
        if priors.roles_of(name) == ["growth"] and not structure.forest.edge_depths.any():
            continue  # it has no effect without a hierarchy
        digits = 3 if name in priors.sampled else 6
        rows[name] = _span(value, digits)
        if name == priors.roles["alpha"]:
            rows[name] += f" per topic, {structure.alpha(values).sum():.{digits}g} in sum"
        if name in priors.sampled:
            rows[name] += f" (sampled, {priors.sampled[name].family} prior)"
    chains = "one chain" if len(state.chains) == 1 else f"each of {len(state.chains)} chains"
    origin = f"seeded by {BY_MCMC}" if state.start == BY_MCMC else f"seed {options.seed}"
    rows["sweeps"] = f"{state.num_sweeps:,} in {chains}, {origin}"
    if state.num_sweeps < state.planned_sweeps:
        rows["sweeps"] += f"; {state.planned_sweeps:,} were planned"
    if options.sampler != "collapsed":
        rows["sampler"] = options.sampler
    if options.hold_back:
        links = len(np.unique(corpus.document_groups)) < len(np.unique(structure.groups))
        pairs = len(state.held_pairs)
        encoder = getattr(getattr(structure.document_prior, "features", None), "encoder", None)
        are_blank = encoder is not None and not encoder.idf[state.held_pairs[:, 0]].any()
        words = "the word vectors" if are_blank else "the lexicon"
        held = ["the links"] * links + [f"{words} ({pairs:,} pairs)"] * bool(pairs)
        rows["held back"] = f"{options.hold_back:.0%} of {' and of '.join(held)}"
    if state.updates:
        rows["updated"] = "; then ".join(state.updates)
    if state.merges:
        rows["merged"] = "; then ".join(state.merges)
    if state.topic_names:
        rows["names"] = ", ".join(state.topic_names.values())
    if state.moves:
        rows["moves"] = "; ".join(
            f"{name}: {counts['accepted']:,} of {counts['tried']:,} tries changed a chain"
            for name, counts in move_counts(state).items()
        )
    per_token = ", ".join(f"{value:.4f}" for value in log_joints / corpus.num_tokens)
    rows["log joint"] = f"{per_token} per token; chain {best} is best"
    if best != np.argmax(log_joints):
        rows["log joint"] += " on average"
    return rows


def movement_line(movement: Floats, names: list[str]) -> str:
    """Say how far the topics moved in an update, and which moved most."""
    most = ", ".join(f"{movement[k]:.2f} for {names[k]}" for k in np.argsort(-movement)[:3])
    return f"a median of {np.median(movement):.2f} on a scale of 0 to 1; the most were {most}"


def as_html(rows: dict[str, str], words: pd.DataFrame, languages: Iterable[str]) -> str:
    """Return a summary's rows and a table of top words, for a notebook."""
    topics = words.assign(**{lang: words[lang].map(in_a_line) for lang in languages})
    plain = {"border": 0, "classes": "tex2jax_ignore mathjax_ignore"}  # $x$ stays a word
    about = pd.Series(rows).to_frame().to_html(header=False, **plain)
    cell = '<td dir="auto" style="text-align: start; word-break: keep-all">'
    return "".join([about, topics.to_html(max_rows=30, **plain)]).replace("<td>", cell)


def move_counts(state: FitState) -> dict[str, dict[str, int]]:
    """Return how often each move was ``tried`` and ``accepted``, in all chains together."""
    counts = {}
    for name in state.moves:
        tried, accepted = np.sum(
            [chain.attempts.get(name, (0, 0)) for chain in state.chains], axis=0
        )
        counts[name] = {"tried": int(tried), "accepted": int(accepted)}
    return counts


def _span(values: Floats, digits: int) -> str:
    low, high = np.min(values), np.max(values)
    return f"{low:.{digits}g}" if low == high else f"{low:.3g} to {high:.3g}"
