"""A paragraph on how a fit was made and analysed, to paste into a paper."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from crosstopic.analysis.prose import SYMBOLS, counted, listed
from crosstopic.analysis.reports.covariates import cluster_columns, coded_topics, uses_ruler
from crosstopic.analysis.reports.measures import Measures
from crosstopic.analysis.verdicts.grades import GRADES
from crosstopic.analysis.verdicts.sentences import GRADE_WORDS, readings, reason
from crosstopic.corpus.internal import language_name, vocabularies_of
from crosstopic.inference.internal import (
    FROM_A_FIT,
    RECURRING,
    fit_state,
    installed_software,
    is_settled,
    outer_step,
    summary_of,
    version_of,
)
from crosstopic.models.internal import main_languages

_LDA = "latent Dirichlet allocation (Blei et al., 2003)"
_PLTM = "a polylingual topic model (Mimno et al., 2009)"
_MODELS = {
    "LDA": _LDA,
    "PLTM": _PLTM,
    "WordTransfer": f"{_LDA} with translations tied together in each topic",
    "TreePLTM": f"{_PLTM} with translations tied together in each topic",
    "EncoderTransfer": f"{_LDA} with document priors that follow a multilingual encoder",
    "MLSLDA": "multilingual supervised LDA (Boyd-Graber and Resnik, 2010)",
    "CBiLDA": "a topic model for comparable documents (after Heyman et al., 2016)",
    "SoftLink": "a topic model with soft links (after Hao and Paul, 2018)",
}
_SYMBOLS = {
    **SYMBOLS,
    "emission": "the concentration over a concept's synonyms",
    "weights": "the weights of the document prior",
}
_REGRESSION = "by Dirichlet-multinomial regression (after Mimno and McCallum, 2008)"
# For the lines of a fit's summary. One that is named nowhere here is quoted as it stands.
_SENTENCES = {
    "forest": "The topics had a Dirichlet forest prior (Andrzejewski et al., 2009) over {}.",
    "concepts": "Of these concepts, we took {}.",
    "forest options": "The prior was built with {}.",
    "background": "In every topic, a background of filler words for each language, estimated from "
    "the corpus beforehand, had {}.",
    "soft links": "The soft links came from the dictionary, {}.",
    "prevalence": f"The documents' priors followed the formula {{}}, {_REGRESSION}.",
    "encoder": f"The documents' priors followed vectors from {{}}, {_REGRESSION}.",
    "seeds": "Topics were seeded with {}.",
    "labels": "Labels were learned from {}, and predicted from topics and single words together.",
}
_OPTIONS = {
    r"([,;] |^)\w+=False": "",
    "identical_strings=True": "identical spellings as translations",
    r"max_paths=(\d+)": r"at most \1 senses a word",
    "match_stems=True": "entries matched by stem",
    "match_phrases=True": "entries of several words",
    "emission_by_frequency=True": "synonyms weighted by frequency",
    "private_paths=True": "a further sense of its own for each word",
    "induce=": "pairs induced from ",
    "from the lexicon": "from the dictionary",
    "(; |^)tokens covered: ": ", covering ",
}
_SAID_ELSEWHERE = (
    *("model", "corpus", "languages", "text", "removed", "sweeps", "sampler", "held back"),
    *("names", "moves", "log joint", "updated", "moved", "merged"),
)
_STEMMING = {
    "none": "left the words unstemmed",
    "snowball": "reduced the words to their Snowball stems",
    "dictionary": "reduced the words to their dictionary forms",
    "custom": "stemmed the words with our own function",
}
_SAMPLERS = {
    "collapsed": "A collapsed Gibbs sampler (Griffiths and Steyvers, 2004)",
    "partial": "A partially collapsed Gibbs sampler (after Magnusson et al., 2018)",
}
_STARTS = {FROM_A_FIT: FROM_A_FIT, "linked": "a fit of the linked documents alone"}
_MOST_FILES = 5


def methods(found: Measures) -> str:
    """Say which data, model, priors, sampling, evidence, estimator and versions a report has."""
    rows = summary_of(found.result, found.chain)
    parts = (
        _data(found, rows),
        _model(found, rows),
        _priors(found, rows),
        _sampling(found, rows),
        _diagnostics(found),
        _revisions(rows),
        _transfer(found),
        _effects(found),
    )
    return " ".join([*chain(*parts), _versions(found)])


def _files(found: Measures, role: str) -> str:
    """Name the fit's input files of one kind, if they are known."""
    inputs = (each for step in fit_state(found.result).steps for each in step.inputs)
    names = list(dict.fromkeys(each.name for each in inputs if each.role == role))
    return counted(len(names), "file") if len(names) > _MOST_FILES else listed(names or [""])


def _data(found: Measures, rows: dict[str, str]) -> Iterator[str]:
    result, corpus = found.result, found.result.corpus
    sizes = np.bincount(corpus.document_languages, minlength=len(corpus.languages))
    languages = listed(
        f"{size:,} in {language_name(lang)} ({len(words):,} distinct words)"
        for (lang, words), size in zip(corpus.vocabulary.items(), sizes.tolist(), strict=True)
    )
    model = _MODELS.get(result.model_name, "a topic model of our own")
    if result.model_name == "MLSLDA" and "labels" in rows:
        model += " adapted to class labels"
    prior = fit_state(result).structure.document_prior
    sampled = getattr(prior, "original", prior).num_topics  # before any merge
    origin = f" from {files}" if (files := _files(found, "documents")) else ""
    yield (
        f"We analysed {counted(len(corpus), 'document')}{origin}: {languages}, with "
        f"{counted(corpus.num_tokens, 'token')} after preprocessing."
    )
    yield from _preprocessing(found, rows)
    yield f"We fitted {counted(sampled, 'topic')} with {result.model_name}, which is {model}."
    members = np.bincount(fit_state(result).structure.groups)
    if (linked := members[members > 1]).size:
        yield f"The model linked {linked.sum():,} documents in {counted(len(linked), 'group')}."


def _preprocessing(found: Measures, rows: dict[str, str]) -> Iterator[str]:
    """Give the steps that all languages share, and then those of only some."""
    vocabularies = vocabularies_of(found.result.corpus)
    languages_by_step, steps_by_languages = defaultdict(list), defaultdict(list)
    for lang, vocabulary in vocabularies.items():
        for step in _text_steps(vocabulary.pipeline, vocabulary.record):
            languages_by_step[step].append(language_name(lang))
    for step, names in sorted(languages_by_step.items(), key=lambda item: -len(item[1])):
        opening = "We" if len(names) == len(vocabularies) else f"In {listed(names)} we"
        steps_by_languages[opening].append(step)
    yield from (f"{opening} {listed(steps)}." for opening, steps in steps_by_languages.items())
    if "removed" in rows:
        yield f"Cleaning removed {rows['removed']}."


def _text_steps(pipeline: Any, record: Any) -> Iterator[str]:
    if pipeline.splitting == "given":
        yield "took the tokens as they were given"
    else:
        if pipeline.markup != "keep":
            yield "removed any markup"
        if pipeline.splitting == "custom":
            yield "split the text with our own tokenizer"
        elif not pipeline.splits_at_spaces:
            yield "segmented the text into words"
        if pipeline.stop_words and record.get("stop_words") != "none":
            is_default = record.get("stop_words") == "default"
            size = counted(len(pipeline.stop_words), "stop word")
            yield "dropped the software's default stop words" if is_default else f"dropped {size}"
        if extra := record.get("extra_stop_words"):
            yield f"also dropped {_quoted(extra)}"
        if phrases := record.get("phrases"):
            kind = "collocation" if phrases is True else "given phrase"
            yield f"joined {counted(len(pipeline.phrases), kind)} into single words"
        yield _STEMMING[pipeline.stemming]
    if not (isinstance(least := record.get("min_df", 1), int) and least <= 1):
        yield f"kept the words that occur in at least {_documents(least)}"
    if not (isinstance(most := record.get("max_df", 1.0), float) and most in (1, np.inf)):
        yield f"kept the words that occur in at most {_documents(most)}"


def _documents(limit: float) -> str:
    is_share = isinstance(limit, float) and limit <= 1
    return f"{100 * limit:g}% of the documents" if is_share else f"{limit:,} documents"


def _quoted(words: Iterable[str]) -> str:
    return ", ".join(f"“{word}”" for word in words)


def _model(found: Measures, rows: dict[str, str]) -> Iterator[str]:
    structure = fit_state(found.result).structure
    if files := _files(found, "lexicon"):
        yield f"The dictionary was read from {files}."
    said = {*_SAID_ELSEWHERE, *structure.priors.fixed, *structure.priors.sampled}
    for name, line in rows.items():
        if name not in said:
            yield _SENTENCES.get(name, f"{name.capitalize()}: {{}}.").format(_in_words(name, line))
    if "encoder" in rows:
        yield from _adaptation(structure.document_prior, found)
    if "forest" in rows and structure.forest.fixed_emission is not None:
        yield "A concept's synonyms in one language had fixed shares, the same in all topics."
    if "held back" in rows:
        held = rows["held back"].replace("the lexicon", "the dictionary")
        yield f"We held back {held} to test the topics' alignment."
    if structure.response is not None:
        rated = counted(int(np.isfinite(structure.response.values).sum()), "document")
        yield f"The response, known for {rated}, was standardised for fitting."


def _adaptation(prior: Any, found: Measures) -> Iterator[str]:
    """Say what the corpus added to an encoder's vectors. Fits of earlier releases have nothing."""
    features = prior.features
    if np.array_equal(features.encoder.adapted, features.encoder.vectors):
        return
    if features.reads_embeddings:
        yield (
            "We gave each word the mean vector of the documents that have it, and added to each "
            "document's vector the mean of its words'."
        )
    else:
        yield (
            "We adapted each word's vector to the corpus, by adding the mean vector of the "
            "documents that have the word."
        )
    if len(main_languages(found.result.corpus)) > 1:
        yield (
            "The languages' vectors were shifted and rotated onto each other, by the documents "
            "that were mutual nearest neighbours."
        )


def _in_words(name: str, line: str) -> str:
    """Spell out the options and languages in a line of a fit's summary."""
    if name == "background":
        return re.sub(r"(\(|; )([\w-]+):", lambda each: f"{each[1]}{language_name(each[2])}:", line)
    if name not in ("forest", "concepts", "forest options", "soft links"):
        return line
    for code, words in _OPTIONS.items():
        line = re.sub(code, words, line)
    line = re.sub(r"% in ([\w-]+)", lambda each: f"% of the {language_name(each[1])} tokens", line)
    return re.sub(r", (?=[^,]*$)", " and ", line.removeprefix(", "))


def _priors(found: Measures, rows: dict[str, str]) -> Iterator[str]:
    priors = fit_state(found.result).structure.priors
    fixed = [f"{_SYMBOLS.get(name, name)} = {rows[name]}" for name in priors.fixed if name in rows]
    if fixed:
        yield f"The fixed parameters were {'; '.join(fixed)}."
    sampled = [
        f"{_SYMBOLS.get(name, name)} ~ {prior.family}("
        + ", ".join(f"{key} {_span(value)}" for key, value in prior.parameters.items())
        + ")"
        for name, prior in priors.sampled.items()
        if name in rows
    ]
    if sampled:
        yield f"We sampled {listed(sampled)}."
    estimates = [
        f"{_SYMBOLS.get(name, name)} = {rows[name].partition(' (sampled')[0]}"
        for name, prior in priors.sampled.items()
        if name in rows and prior.family != "Normal"
    ]
    if estimates:
        kind = "The posterior means" if found.chain is None else "The last draws"
        yield f"{kind} were {'; '.join(estimates)}."


def _sampling(found: Measures, rows: dict[str, str]) -> Iterator[str]:
    fitted = fit_state(found.result)
    if not fitted.num_sweeps:  # as after an import
        yield "No sweep was run, so results are those of the assignments that the fit began with."
        return
    moves = f" with {listed(fitted.moves)} moves" if fitted.moves else ""
    sweeps = rows["sweeps"].partition(";")[0].replace(" in ", " sweeps in ", 1)
    yield f"{_SAMPLERS[fitted.options.sampler]}{moves} ran for {sweeps}."
    if fitted.num_sweeps < fitted.planned_sweeps:
        yield f"It was stopped before the {fitted.planned_sweeps:,} sweeps that were planned."
    elif fitted.options.until:
        met = "had been met" if is_settled(found.result) else "had not been met"
        yield f"The rule to stop once the log joint has all but ceased to rise {met} by then."
    if fitted.start in _STARTS:
        yield f"The chains started from {_STARTS[fitted.start]}."
    if found.chain is not None:
        yield f"Results are those of the last sweep of chain {found.chain}."
    else:
        basis = found.posterior.note.partition(", since")[0]
        matched = ", after matching their topics" * (found.result.num_chains > 1)
        yield f"Results rest on {basis}{matched}."


def _diagnostics(found: Measures) -> Iterator[str]:
    if (chains := found.convergence) is None or "log_joint" not in chains.summary.index:
        yield "Convergence could not be judged."
    else:
        row = chains.summary.loc["log_joint"]
        figures = [f"R-hat {row['r_hat']:.2f}"] if "r_hat" in row else []
        figures.append(f"bulk effective sample size {row['ess_bulk']:,.0f}; Vehtari et al., 2021")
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
        yield (
            f"Of the {len(recurring):,} topics, {recurring.sum():,} recurred across the chains, "
            f"with a stability of {RECURRING} or more."
        )


def _revisions(rows: dict[str, str]) -> Iterator[str]:
    if "updated" in rows:
        yield f"The fit was updated {rows['updated']}."
        yield f"In the last update the topics' words moved by {rows['moved']}."
    if "merged" in rows:
        yield f"We then merged topics, by adding their tokens in every draw: {rows['merged']}."


def _transfer(found: Measures) -> Iterator[str]:
    """Give each target's grade, with all the evidence that counted."""
    if inputs := (step := outer_step()) and step.inputs:
        names = dict.fromkeys(f"{each.name} ({each.role.replace('_', ' ')})" for each in inputs)
        files = counted(len(names), "file") if len(names) > _MOST_FILES else listed(names)
        yield f"Beside the fit, the analysis read {files}."
    if any("similarity" in own.verdict.sizes for own in found.targets):
        yield (
            "A topic's similarity across languages is the correlation of its share between a "
            "document and its translation, as measured or estimated."
        )
    for own in found.targets:
        between = f"from {language_name(found.source)} to {language_name(own.lang)}"
        grade = GRADE_WORDS.get(own.verdict.grade, own.verdict.grade)
        yield f"Transfer {between} was {grade}. {reason(own.verdict)}"
        yield from (str(each["text"]) for each in readings(own.verdict) if each["grade"] in GRADES)


def _effects(found: Measures) -> Iterator[str]:
    if found.effects is not None:
        yield (
            "We regressed each topic's share of a document on the formula "
            f"{_quoted([str(found.formula)])} by least squares."
        )
    if found.effects is not None or found.prevalence:
        yield (
            "The shares of documents were corrected for words that several topics use (after "
            "Hopkins and King, 2010). Their 90% intervals hold a robust sampling variance (after "
            "Imbens and Kolesár, 2016) and the variation over sweeps and chains, and are not "
            "adjusted for multiple comparisons."
        )
    if columns := cluster_columns(found):
        yield f"Intervals of effects were clustered by {listed(columns)}."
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


def _versions(found: Measures) -> str:
    sampled, now = fit_state(found.result).software, installed_software()
    analysis = f"the analysis (seed {found.seed})"
    arviz = f"with ArviZ {version_of('arviz')}"
    if sampled == (now,):
        return f"Sampling and {analysis} used {now}, {arviz}."
    return f"Sampling used {', then '.join(sampled)}; {analysis} used {now}, {arviz}."


def _span(values: np.typing.ArrayLike) -> str:
    low, high = np.min(values), np.max(values)
    return f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
