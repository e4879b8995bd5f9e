"""Gather the evidence on transfer. A measure that fails leaves its reason, and the others go on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from crosstopic.analysis.diagnostics.chains import Convergence
from crosstopic.analysis.measures.classifiers import held_out_risks
from crosstopic.analysis.measures.cooccurrence import coherence
from crosstopic.analysis.measures.domain_adaptation import Adaptation, adaptation, chosen_documents
from crosstopic.analysis.measures.evaluation import evaluate
from crosstopic.analysis.measures.inputs import (
    check_delta,
    document_key,
    language_pair,
    posterior_lack,
    quiet_posterior,
    rows_in,
)
from crosstopic.analysis.measures.quality import retrieval_hits
from crosstopic.analysis.measures.transfer_bound import transfer
from crosstopic.analysis.measures.verdict import TransferVerdict, transfer_verdict
from crosstopic.analysis.measures.word_pairs import Pairs, held_back_pairs
from crosstopic.analysis.verdicts.topics import alignment
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Encoder, Lexicon
from crosstopic.corpus.internal import (
    Documents,
    as_documents,
    collected_warnings,
    overlap,
    unseen_part,
    warn,
)
from crosstopic.inference import Fit, Posterior
from crosstopic.inference.internal import fit_state, language_position, sweep_estimate, whole_number
from crosstopic.models.internal import document_lengths

_Value = TypeVar("_Value")
_SIDES = ("source", "target")
_OFTEN_APART = 0.25


class MeasureWarning(CrosstopicWarning):
    """A measure failed for a cause other than its input, and the report went on without it."""


@dataclass
class Target:
    """What was measured from the source to one language. None could not be."""

    lang: str
    verdict: TransferVerdict | None = None
    pairs_were_found: bool = False  # in held-out documents, rather than given
    top_pairs: pd.DataFrame | None = None  # from `transfer`, with CNPMI if there is a reference
    segregation: float = np.nan
    retrieval: float = np.nan
    retrieval_chance: float = np.nan
    retrieval_in_field: float = np.nan
    adaptation: Adaptation | None = None
    carried_risk: float = np.nan  # the classifier's, cross-validated
    home_risk: float = np.nan  # the same in the source itself
    home_majority_risk: float = np.nan


@dataclass
class Measures:
    """All that a report says of a fit, and each section's notes on what it cannot say."""

    result: Fit
    chain: int | None  # None is the posterior
    source: str
    has_reference: bool
    has_test: bool
    seed: int
    targets: list[Target] = field(default_factory=list)
    convergence: Convergence | None = None
    prediction: pd.DataFrame | None = None
    classification: pd.DataFrame | None = None
    alignment: pd.DataFrame | None = None
    formula: str | None = None
    effects: pd.DataFrame | None = None
    terms: dict[str, str] = field(default_factory=dict)  # those of the effects, in words
    prevalence: dict[str, pd.DataFrame] = field(default_factory=dict)  # by column
    unread: set[str] = field(default_factory=set)  # languages of mostly unknown held-out words
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def sweep_chain(self) -> int:
        """The chain whose last sweep gives the measures of single tokens, such as CVL."""
        return self.result.reference_chain if self.chain is None else self.chain

    @property
    def posterior(self) -> Posterior:
        """The fit's posterior, without its warning, which is among the notes."""
        return quiet_posterior(self.result)

    def note(self, section: str, *lines: str) -> None:
        """Add lines to a section's notes, once each."""
        known = self.notes[section]
        known.extend(line for line in dict.fromkeys(map(sentence, lines)) if line not in known)

    def attempt(self, section: str, what: str, measure: Callable[[], _Value]) -> _Value | None:
        """Return a measure, or note why there is none. Its warnings become notes as well."""
        value, fault = None, None
        with collected_warnings() as messages:
            try:
                value = measure()
            except CrosstopicError as error:
                self.note(section, f"No {what}: {error}")
            except Exception as error:
                fault = f"No {what}: it failed with {type(error).__name__}: {error}"
        self.note(section, *messages)
        if fault:
            self.note(section, fault)
            warn(fault, MeasureWarning, stacklevel=2)
        return value


def sentence(text: str) -> str:
    """Turn an error's message into a sentence. A name from the code keeps its case."""
    first = text.partition(" ")[0]
    return (text[:1].upper() + text[1:] if first.isalpha() else text).removesuffix(".") + "."


def measure_transfer(
    result: Fit,
    *,
    reference: Documents | Corpus | None = None,
    test: Documents | Corpus | None = None,
    pairs: Pairs | None = None,
    source: str | None = None,
    target: str | None = None,
    labels: Iterable[Any] | None = None,
    encoder: Encoder | None = None,
    chain: int | None = None,
    delta: float = 0.05,
    seed: int = 0,
    in_training: bool = False,
    top_words: bool = True,
) -> tuple[Measures, Corpus | None]:
    """Measure from the source to the target, or to each other language.

    Also returns the test documents that were not trained on. ``in_training`` is as in `adaptation`.
    No grade rests on those figures, nor on those of the ``top_words``.
    """
    sweep_estimate(result, chain)
    delta, seed = check_delta(delta), whole_number("seed", seed, 0)
    source, targets, pairs_by_target = _directions(result, pairs, source, target)
    found = Measures(result, chain, source, reference is not None, test is not None, seed)
    if chain is None and (lack := posterior_lack(result)):
        found.note("topics", lack)
    reference, test = _encoded(found, reference, "reference"), _encoded(found, test, "test")
    held_out = _joined(result.corpus, [each for each in (reference, test) if each is not None])
    test = _without_leaks(found, reference, test)
    labels = list(labels) if isinstance(labels, Iterator) else labels
    classifying = {"labels": labels, "delta": delta, "in_training": in_training}
    verdicts = []
    for lang in targets:
        own, between = Target(lang), {"source": source, "target": lang, "chain": chain}
        found.targets.append(own)
        _judge(found, own, pairs_by_target.get(lang), held_out, between, seed)
        if top_words:
            _measure_topics(found, own, reference, between, delta)
        if test is not None:
            _measure_test(found, own, test, between, seed, classifying)
        evidence = {"pairs": pairs_by_target.get(lang), "documents": held_out, "encoder": encoder}
        verdicts.append(_alignment(found, evidence, between, seed))
    if verdicts := [each for each in verdicts if each is not None]:
        found.alignment = pd.concat(verdicts, ignore_index=True)
    return found, test


def _directions(
    result: Fit, pairs: Pairs | None, source: str | None, target: str | None
) -> tuple[str, list[str], dict[str, Pairs | None]]:
    """Return the source, the targets, and each target's pairs. A list of pairs has one target."""
    corpus, run = result.corpus, fit_state(result)
    if len(corpus.languages) == 1 and target is None:
        return corpus.languages[language_position(result, source) if source else 0], [], {}
    origin = pairs.attrs if isinstance(pairs, pd.DataFrame) and target is None else {}
    links = run.structure.soft_links
    if (
        source is None
        and links
        and not (target and language_position(result, target) == links.source)
    ):
        source = corpus.languages[links.source]
    source = source or origin.get("source")
    if target is not None:
        source, target = language_pair(corpus, source, target)
        return source, [target], {target: pairs}
    source = corpus.languages[language_position(result, source) if source else 0]
    targets = [lang for lang in corpus.languages if lang != source]
    served = targets if isinstance(pairs, Lexicon) else [origin.get("target", targets[0])]
    return source, targets, dict.fromkeys(served, pairs)


def _encoded(found: Measures, documents: Documents | Corpus | None, name: str) -> Corpus | None:
    """Preprocess documents once for all measures, without those in languages that the fit lacks."""
    if documents is None:
        return None
    corpus = found.result.corpus
    rows = documents.documents if isinstance(documents, Corpus) else documents
    frame = as_documents(rows, lenient=True)
    known = frame["lang"].isin(corpus.languages)
    if not known.all():
        others = ", ".join(frame["lang"][~known].unique())
        left_out = f"{(~known).sum():,} {name} documents were left out: the fit has no {others}"
        found.note("about", left_out)
    encoded = corpus.encode(frame[known])
    for lang in corpus.languages:
        own = rows_in(encoded, lang)
        unknown, kept = encoded.unknown_counts[own].sum(), document_lengths(encoded)[own].sum()
        if unknown > kept:
            found.unread.add(lang)
            found.note(
                "transfer",
                f"The fit does not know {unknown / (unknown + kept):.0%} of the {lang} tokens in "
                f"the {name} documents; check that they were prepared like its own",
            )
    return encoded


def _without_leaks(found: Measures, reference: Corpus | None, test: Corpus | None) -> Corpus | None:
    """Return the test documents that were not trained on, and note those of both sets that were."""
    corpus = found.result.corpus
    if reference is not None and (note := overlap(corpus, reference).flattery("reference")):
        found.note("topics", note)
    if test is not None:
        test, note = unseen_part(corpus, test)
        found.has_test = test is not None
        if note:
            found.note("transfer" if len(corpus.languages) > 1 else "about", note)
    return test


def _joined(corpus: Corpus, parts: list[Corpus]) -> Corpus | None:
    """Put sets of documents together. An equal link in two sets ties nothing.

    Linked documents that are in both sets count once, or chance meetings of their words would
    pass for translations.
    """
    if len(parts) < 2:
        return parts[0] if parts else None
    frames, seen = [], set[frozenset[tuple[int, bytes]]]()
    for position, part in enumerate(parts):
        groups, texts = part.document_groups.astype(np.int64), defaultdict(set)
        for row, group in enumerate(groups.tolist()):
            texts[group].add(document_key(part, row))
        new = [frozenset(texts[group]) not in seen for group in groups.tolist()]
        seen.update(map(frozenset, texts.values()))
        frames.append(part.documents.assign(link=len(parts) * groups + position).loc[new])
    return corpus.encode(pd.concat(frames, ignore_index=True))


def _judge(
    found: Measures,
    own: Target,
    pairs: Pairs | None,
    held_out: Corpus | None,
    between: dict[str, Any],
    seed: int,
) -> None:
    """Judge by the given pairs, by held-out documents or by held-back pairs: the first to tell."""
    judge = partial(transfer_verdict, found.result, **between, seed=seed)
    lang, verdict = own.lang, None
    if pairs is not None:
        verdict = found.attempt("transfer", f"test on the pairs for {lang}", partial(judge, pairs))
    if held_out is not None and (verdict is None or verdict.verdict == "inconclusive"):
        what = f"test on the held-out documents for {lang}"
        second = found.attempt("transfer", what, partial(judge, documents=held_out))
        if second is not None and (verdict is None or second.verdict != "inconclusive"):
            if verdict is not None:
                unused = f"The pairs for {lang} gave way to held-out documents: {verdict.reason}"
                found.note("transfer", unused)
            verdict, own.pairs_were_found = second, True
    is_open = verdict is None or verdict.verdict == "inconclusive"
    if is_open and (held := held_back_pairs(found.result, (found.source, lang))):
        what = f"test on the held-back pairs for {lang}"
        last = found.attempt("transfer", what, partial(judge, held))
        if last is not None and (verdict is None or last.verdict != "inconclusive"):
            found.note("transfer", f"For {lang}, the translations are those that were held back")
            verdict, own.pairs_were_found = last, False
    own.verdict = verdict or found.attempt("transfer", f"verdict for {lang}", judge)
    if own.verdict is not None:
        found.note("transfer", *(f"For {lang}: {note}" for note in own.verdict.notes))


def _alignment(
    found: Measures, evidence: dict[str, Any], between: dict[str, Any], seed: int
) -> pd.DataFrame | None:
    """Judge the topics by those kinds of evidence that have something to say of the languages."""
    if found.unread & {between[each] for each in _SIDES}:
        evidence["documents"] = None
    if (held_out := evidence["documents"]) is not None:
        groups = (held_out.document_groups[rows_in(held_out, between[each])] for each in _SIDES)
        evidence["documents"] = held_out if len(np.intersect1d(*groups)) else None
    judge = partial(alignment, found.result, **evidence, **between, seed=seed)
    return found.attempt("topics", f"alignment for {between['target']}", judge)


def _measure_topics(
    found: Measures, own: Target, reference: Corpus | None, between: dict[str, Any], delta: float
) -> None:
    result = found.result
    table = found.attempt(
        "bounds", f"CVL for {own.lang}", lambda: transfer(result, **between, delta=delta)
    )
    if table is None:
        return
    own.top_pairs = table
    own.segregation = evaluate(result, "segregation", **between)["segregation"]
    if reference is not None:
        score = partial(coherence, result, reference, table, **between)
        if (scored := found.attempt("topics", f"CNPMI for {own.lang}", score)) is not None:
            own.top_pairs = scored
            if missing := scored.attrs["num_missing_words"]:
                lack = f"the linked reference lacks {missing:,} of the top words, whose CNPMI is 0"
                found.note("topics", f"For {found.source} and {own.lang}, {lack}")
            if (never := (scored["cnpmi"] == -1).mean()) > _OFTEN_APART:
                apart = (
                    f"{never:.0%} of the pairs never meet in the {scored.attrs['num_links']:,} "
                    "reference links and score −1; a small reference lowers CNPMI"
                )
                found.note("topics", f"For {found.source} and {own.lang}, {apart}")


def _measure_test(
    found: Measures,
    own: Target,
    test: Corpus,
    between: dict[str, Any],
    seed: int,
    classifying: dict[str, Any],
) -> None:
    result = found.result
    search = partial(retrieval_hits, result, test, **between, seed=seed)
    if (hits := found.attempt("transfer", f"retrieval for {own.lang}", search)) is not None:
        own.retrieval, own.retrieval_chance = float(hits.mean()), 1 / hits.index.nunique()
        own.retrieval_in_field = hits.attrs["in_field"]
    classify = partial(adaptation, result, test, **between, **classifying, seed=seed)
    own.adaptation = found.attempt("adaptation", f"classifier for {own.lang}", classify)
    if own.adaptation is not None:
        found.note("adaptation", *own.adaptation.notes)
        if not np.isnan(own.adaptation.target_risk):
            _cross_validate(own, own.adaptation, test, classifying["labels"], seed)


def _cross_validate(
    own: Target, adapted: Adaptation, test: Corpus, labels: Iterable[Any] | None, seed: int
) -> None:
    rows, listing = chosen_documents(test.documents, (adapted.source, own.lang), labels)
    known = listing["label"].notna().to_numpy()
    codes = pd.factorize(listing["label"][known])[0]
    sides = (listing["lang"][known] == own.lang).to_numpy(np.int64)
    groups = test.document_groups[rows][known]
    risks = held_out_risks(adapted.features[known], codes, sides, groups, seed)
    own.home_risk, own.carried_risk = risks.tolist()
    own.home_majority_risk = float(1 - np.bincount(codes[sides == 0]).max() / np.sum(sides == 0))
