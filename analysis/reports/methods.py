"""A paragraph on how a fit was made, to paste into a paper."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from crosstopic.analysis.prose import SYMBOLS, counted, listed
from crosstopic.analysis.reports.covariates import cluster_columns, coded_topics, uses_ruler
from crosstopic.analysis.reports.measures import Measures
from crosstopic.corpus.internal import language_name
from crosstopic.inference.internal import (
    FROM_A_FIT,
    fit_state,
    installed_software,
    summary_of,
    version_of,
)

_MODELS = {
    "LDA": "latent Dirichlet allocation (Blei et al., 2003)",
    "PLTM": "a polylingual topic model (Mimno et al., 2009)",
    "WordTransfer": "a topic model whose languages are tied by a tree prior over words",
    "TreePLTM": "a polylingual topic model (Mimno et al., 2009) with a tree prior over words",
    "EncoderTransfer": "a topic model whose document priors follow a multilingual encoder",
    "MLSLDA": "multilingual supervised LDA (Boyd-Graber and Resnik, 2010)",
    "CBiLDA": "C-BiLDA (after Heyman et al., 2016)",
    "SoftLink": "a topic model with soft links (after Hao and Paul, 2018)",
}
_SYMBOLS = {
    **SYMBOLS,
    "emission": "the concentration over a concept's translations",
    "weights": "the weights of the document prior",
}
_OPENINGS = {
    "forest": "The tree prior had",
    "concepts": "Its concepts were",
    "forest options": "It was built with",
    "prevalence": "The document prior depended on the formula",
    "encoder": "The encoder was",
    "seeds": "Topics were seeded with",
    "labels": "Labels were learned from",
}
_OPTIONS = {
    r"([,;] |^)\w+=False": "",
    "markup auto": "markup removed where found",
    "markup strip": "markup removed",
    "markup keep": "markup kept",
    r", min_df 1(?![\d.])|, max_df 1\.0\b": "",
    r"min_df (\d+\.\d+)": r"a least document share of \1",
    r"max_df (\d+\.\d+)": r"a greatest document share of \1",
    r"min_df (\d+)": r"words in at least \1 documents",
    r"max_df (\d+)": r"words in at most \1 documents",
    "identical_strings=True": "identical spellings as translations",
    r"max_paths=(\d+)": r"at most \1 senses a word",
    "match_stems=True": "entries matched by stem",
    "match_phrases=True": "entries of several words",
    "emission_by_frequency=True": "translations weighted by frequency",
    "private_paths=True": "a further sense of its own for each word",
    "induce=": "pairs induced from ",
}
_SAID_ELSEWHERE = (
    *("model", "corpus", "languages", "text", "removed", "sweeps", "sampler", "held back"),
    *("names", "moves", "log joint", "updated", "moved", "merged"),
)
_SAMPLERS = {"partial": "partially collapsed"}
_STARTS = {FROM_A_FIT: FROM_A_FIT, "linked": "a fit of the linked documents alone"}


def methods(found: Measures) -> str:
    """Say which model, data, priors, sampling, diagnostics, seeds and versions a report has."""
    rows = summary_of(found.result, found.chain)
    parts = (_data(found, rows), _model(found, rows), _sampling(found, rows), _diagnostics(found))
    return " ".join([*chain(*parts, _revisions(rows), _effects(found)), _versions(found)])


def _revisions(rows: dict[str, str]) -> Iterator[str]:
    if "updated" in rows:
        yield f"The fit was updated {rows['updated']}."
        yield f"In the last update the topics' words moved by {rows['moved']}."
    if "merged" in rows:
        yield f"We then merged topics, by adding their tokens in every draw: {rows['merged']}."


def _versions(found: Measures) -> str:
    sampled, now = fit_state(found.result).software, installed_software()
    analysis = f"the analysis (seed {found.seed})"
    arviz = f"with ArviZ {version_of('arviz')}"
    if sampled == (now,):
        return f"Sampling and {analysis} used {now}, {arviz}."
    return f"Sampling used {', then '.join(sampled)}; {analysis} used {now}, {arviz}."


def _data(found: Measures, rows: dict[str, str]) -> Iterator[str]:
    result, corpus = found.result, found.result.corpus
    sizes = np.bincount(corpus.document_languages, minlength=len(corpus.languages))
    languages = listed(
        f"{language_name(lang)} ({counted(size, 'document')}, {len(words):,} distinct words)"
        for (lang, words), size in zip(corpus.vocabulary.items(), sizes.tolist(), strict=True)
    )
    model = _MODELS.get(result.model_name, f"the topic model {result.model_name}")
    if result.model_name == "MLSLDA" and "labels" in rows:
        model += " adapted to class labels"
    prior = fit_state(result).structure.document_prior
    sampled = getattr(prior, "original", prior).num_topics  # before any merge
    yield (
        f"We fitted {model}, with {counted(sampled, 'topic')}, to "
        f"{counted(corpus.num_tokens, 'token')} in {languages}."
    )
    members = np.bincount(fit_state(result).structure.groups)
    if (linked := members[members > 1]).size:
        yield f"The model linked {linked.sum():,} documents in {counted(len(linked), 'group')}."
    if "held back" in rows:
        yield f"We held back {rows['held back']} to test the topics' alignment."
    yield f"Preprocessing: {_in_words(corpus.preprocessing['preprocessing'])}."
    if "removed" in rows:
        yield f"Cleaning removed {rows['removed']}."


def _model(found: Measures, rows: dict[str, str]) -> Iterator[str]:
    structure = fit_state(found.result).structure
    if structure.response is not None:
        rated = counted(int(np.isfinite(structure.response.values).sum()), "document")
        yield f"The response, known for {rated}, was standardised for fitting."
    fixed = [
        f"{_SYMBOLS.get(name, name)} = {rows[name]}"
        for name in structure.priors.fixed
        if name in rows
    ]
    if fixed:
        yield f"The fixed parameters were {'; '.join(fixed)}."
    sampled = [
        f"{_SYMBOLS.get(name, name)} ~ {prior.family}("
        + ", ".join(f"{key} {_span(value)}" for key, value in prior.parameters.items())
        + ")"
        for name, prior in structure.priors.sampled.items()
        if name in rows
    ]
    if sampled:
        yield f"We sampled {listed(sampled)}."
    estimates = [
        f"{_SYMBOLS.get(name, name)} = {rows[name].partition(' (sampled')[0]}"
        for name, prior in structure.priors.sampled.items()
        if name in rows and prior.family != "Normal"
    ]
    if estimates:
        kind = "The posterior means" if found.chain is None else "The last draws"
        yield f"{kind} were {'; '.join(estimates)}."
    said = {*_SAID_ELSEWHERE, *structure.priors.fixed, *structure.priors.sampled}
    for name, line in rows.items():
        if name not in said:
            words = _in_words(line) if name in ("forest options", "soft links") else line
            yield f"{_OPENINGS.get(name, name.capitalize() + ':')} {words}."


def _in_words(line: str) -> str:
    """Spell out the options in a line of a fit's summary. Those that are off are left out."""
    for code, words in _OPTIONS.items():
        line = re.sub(code, words, line)
    return line.removeprefix(", ")


def _sampling(found: Measures, rows: dict[str, str]) -> Iterator[str]:
    fitted = fit_state(found.result)
    moves = f" with {listed(fitted.moves)} moves" if fitted.moves else ""
    sweeps = rows["sweeps"].replace(" in ", " sweeps in ", 1)
    if not fitted.num_sweeps:  # as after an import
        yield "No sweep was run, so results are those of the assignments that the fit began with."
        return
    sampler = fitted.options.sampler
    yield f"A {_SAMPLERS.get(sampler, sampler)} Gibbs sampler{moves} ran for {sweeps}."
    if fitted.start in _STARTS:
        yield f"The chains started from {_STARTS[fitted.start]}."
    if found.chain is not None:
        yield f"Results are those of the last sweep of chain {found.chain}."
    else:
        basis = found.posterior.note.partition(", since")[0]
        matched = ", after matching their topics" * (found.result.num_chains > 1)
        yield f"Results rest on {basis}{matched}."


def _effects(found: Measures) -> Iterator[str]:
    if bases := sorted({own.verdict.evidence.basis for own in found.targets} - {"none"}):
        yield f"Whether a topic means the same in the languages was judged by {listed(bases)}."
    if uses_ruler(found):
        source = language_name(found.source)
        yield (
            f"To compare languages, we measured the documents by the {source} topics: unless most "
            f"were linked, each got the shares of its nearest {source} documents, corrected for "
            "blurring, and the intervals include the error of doing so."
        )
    if found.num_chosen not in (None, size := len(found.result.corpus)):
        yield f"Shares and effects rest on a chosen {found.num_chosen:,} of the {size:,} documents."
    for topic, _, agreement in coded_topics(found):
        yield (
            f"The figures of topic {topic} estimate the codes of a random sample, by design-based "
            f"supervised learning (Egami et al., 2023); its share's correlation with them "
            f"was: {agreement}."
        )
    if columns := cluster_columns(found):
        yield f"Intervals of effects were clustered by {listed(columns)}."


def _diagnostics(found: Measures) -> Iterator[str]:
    if (chains := found.convergence) is None or "log_joint" not in chains.summary.index:
        yield "Convergence could not be judged."
    else:
        row = chains.summary.loc["log_joint"]
        figures = [f"R-hat {row['r_hat']:.2f}"] if "r_hat" in row else []
        figures.append(f"bulk effective sample size {row['ess_bulk']:,.0f}")
        state = {
            "climbing": "was not shown to have levelled off",
            "settled": "had no clear trend, though the chains were not shown to mix",
            "mixed": "had no clear trend, and the chains had mixed",
        }[chains.verdict]
        if chains.verdict == "settled" and found.result.num_chains == 1:
            state = "had no clear trend"
        yield f"In the second half of the run the log joint {state} ({', '.join(figures)})."
    if found.result.num_chains > 1:
        recurring = found.posterior.recurring
        yield f"Of the {len(recurring):,} topics, {recurring.sum():,} recurred across the chains."


def _span(values: np.typing.ArrayLike) -> str:
    low, high = np.min(values), np.max(values)
    return f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
