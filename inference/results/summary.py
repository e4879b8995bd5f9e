"""A fit in a few lines."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from crosstopic.inference.structure.model import Floats, Values
from crosstopic.inference.structure.run import BY_MCMC, Run
from crosstopic.models.internal import Features

_MOST_NAMED = 8


def summary_rows(run: Run, values: Values, log_joints: Floats, best: int) -> dict[str, str]:
    """Return labelled lines about the model, the corpus, the priors' ``values`` and the chains."""
    structure, corpus = run.layout.structure, run.corpus
    documents = np.bincount(corpus.document_languages, minlength=len(corpus.languages))
    topics = "1 topic" if structure.num_topics == 1 else f"{structure.num_topics} topics"
    steps = corpus.preprocessing
    rows = {
        "model": f"{run.model_name} with {topics}",
        "corpus": f"{len(corpus):,} documents, {corpus.num_tokens:,} tokens",
        "languages": ", ".join(
            f"{lang} ({size:,} documents, {len(corpus.vocabulary[lang]):,} words)"
            for lang, size in zip(corpus.languages, documents, strict=True)
        ),
        "text": steps.pop("preprocessing"),
        **steps,
    }
    if not structure.forest.is_flat:
        shares = structure.forest.summary(corpus).token_share
        covered = ", ".join(f"{share:.0%} in {lang}" for lang, share in shares.items())
        rows["forest"] = f"{structure.forest.num_concepts:,} concepts; tokens covered: {covered}"
        rows |= structure.forest.record
    if structure.soft_links is not None:
        rows |= structure.soft_links.record
    if (prior := structure.factor("feature_prior")) is not None:
        rows |= _feature_rows(prior.features)
    if (seeds := structure.words.seed_words) is not None:
        rows["seeds"] = f"{len(seeds.words):,} words"
    if (labels := structure.labels) is not None:
        labelled = f"{np.count_nonzero(labels.values >= 0):,} documents"
        rows["labels"] = f"{labelled} in {labels.num_classes:,} classes: {_some(labels.keys)}"
    for name, value in values.items():
        if structure.roles_of(name) == ["growth"] and not structure.forest.edge_depths.any():
            continue  # it has no effect without a hierarchy
        digits = 3 if name in structure.sampled else 6
        rows[name] = _span(value, digits)
        if name == structure.roles["alpha"]:
            rows[name] += f" per topic, {structure.alpha(values).sum():.{digits}g} in sum"
        if name in structure.sampled:
            rows[name] += f" (sampled, {structure.sampled[name].family} prior)"
    chains = "one chain" if len(run.chains) == 1 else f"each of {len(run.chains)} chains"
    origin = f"seeded by {BY_MCMC}" if run.start == BY_MCMC else f"seed {run.seed}"
    rows["sweeps"] = f"{run.num_sweeps:,} in {chains}, {origin}"
    if run.num_sweeps < run.planned_sweeps:
        rows["sweeps"] += f"; {run.planned_sweeps:,} were planned"
    if run.until:
        rows["sweeps"] += f"; run until {run.until}"
    if run.sampler != "collapsed":
        rows["sampler"] = run.sampler
    if run.hold_back:
        links = len(np.unique(corpus.document_groups)) < len(np.unique(structure.groups))
        pairs = len(run.held_pairs)
        encoder = getattr(getattr(structure.prior, "features", None), "encoder", None)
        are_blank = encoder is not None and not encoder.idf[run.held_pairs[:, 0]].any()
        words = "the word vectors" if are_blank else "the lexicon"
        held = ["the links"] * links + [f"{words} ({pairs:,} pairs)"] * bool(pairs)
        rows["held back"] = f"{run.hold_back:.0%} of {' and of '.join(held)}"
    if run.topic_names:
        rows["names"] = ", ".join(run.topic_names.values())
    if run.moves:
        rows["moves"] = "; ".join(
            f"{name}: {counts['accepted']:,} of {counts['tried']:,} tries changed a chain"
            for name, counts in move_counts(run).items()
        )
    per_token = ", ".join(f"{value:.4f}" for value in log_joints / corpus.num_tokens)
    rows["log joint"] = f"{per_token} per token; chain {best} is best"
    if best != np.argmax(log_joints):
        rows["log joint"] += " on average"
    return rows


def as_html(rows: dict[str, str], words: pd.DataFrame, languages: Iterable[str]) -> str:
    """Return a summary's rows and a table of top words, for a notebook."""
    topics = words.assign(**{lang: words[lang].map(" ".join) for lang in languages})
    plain = {"border": 0, "classes": "tex2jax_ignore mathjax_ignore"}  # $x$ stays a word
    about = pd.Series(rows).to_frame().to_html(header=False, **plain)
    cell = '<td dir="auto" style="text-align: start; word-break: keep-all">'
    return "".join([about, topics.to_html(max_rows=30, **plain)]).replace("<td>", cell)


def move_counts(run: Run) -> dict[str, dict[str, int]]:
    """Return how often each move was ``tried`` and ``accepted``, in all chains together."""
    counts = {}
    for name in run.moves:
        tried, accepted = np.sum([chain.attempts.get(name, (0, 0)) for chain in run.chains], axis=0)
        counts[name] = {"tried": int(tried), "accepted": int(accepted)}
    return counts


def _feature_rows(features: Features) -> dict[str, str]:
    rows = {}
    if features.design is not None:
        columns = len(features.design.names) - 1
        rows["prevalence"] = f"{features.design.formula} ({columns} column{'s' * (columns != 1)})"
    if features.given is not None:
        rows["features"] = f"{features.given.shape[1]}, given as a matrix"
    if features.encoder is not None:
        revision = features.encoder_revision and f" at revision {features.encoder_revision}"
        size = features.encoder.means.shape[1]
        rows["encoder"] = f"{features.encoder_name}{revision} ({size} components)"
    return rows


def _some(names: Iterable[str]) -> str:
    shown = [f"{name!r:.40}" for name in names]
    return ", ".join(shown[:_MOST_NAMED]) + (" and more" if len(shown) > _MOST_NAMED else "")


def _span(values: Floats, digits: int) -> str:
    low, high = np.min(values), np.max(values)
    return f"{low:.{digits}g}" if low == high else f"{low:.3g} to {high:.3g}"
