"""Take all of a report's measures."""

from functools import partial
from typing import Any

import pandas as pd

from crosstopic.analysis.covariates.estimates import model_formula
from crosstopic.analysis.diagnostics.chains import convergence
from crosstopic.analysis.measures.cooccurrence import coherence
from crosstopic.analysis.measures.domain_adaptation import adaptation
from crosstopic.analysis.measures.inputs import Languages, posterior_lack
from crosstopic.analysis.measures.transfer_bound import transfer
from crosstopic.analysis.measures.word_pairs import Pairs, held_back_pairs
from crosstopic.analysis.reports.covariates import measure_covariates
from crosstopic.analysis.reports.measures import Measures, Target
from crosstopic.analysis.reports.options import MeasureOptions
from crosstopic.analysis.reports.predictions import label_accuracies, response_errors
from crosstopic.analysis.verdicts.evidence import gathered
from crosstopic.analysis.verdicts.grades import graded
from crosstopic.analysis.verdicts.held_out import held_out
from crosstopic.analysis.verdicts.topics import language_couples
from crosstopic.analysis.verdicts.translations import TransferVerdict, transfer_verdict
from crosstopic.corpus import Corpus, Lexicon
from crosstopic.corpus.internal import by_kind
from crosstopic.inference import Fit
from crosstopic.inference.internal import language_position, sweep_estimate
from crosstopic.models.internal import main_languages

_OFTEN_APART = 0.25


def take_measures(result: Fit, *, in_training: bool = False, **options: Any) -> Measures:
    """Take the measures that the `MeasureOptions` allow. ``in_training`` is `adaptation`'s."""
    asked = MeasureOptions(**by_kind(options, MeasureOptions)[0])
    chain, seed, delta, labels = asked.chain, asked.seed, asked.delta, asked.labels
    structure = sweep_estimate(result, chain).structure
    source, pairs_by_target = _directions(result, asked.pairs, asked.source, asked.target)
    found = Measures(result, chain, source, seed, delta=delta)
    notes, unseen = found.notes, held_out(result.corpus, asked.reference, asked.test, found.notes)
    found.has_reference, found.has_test = unseen.reference is not None, unseen.test is not None
    if chain is None and (lack := posterior_lack(result)):
        notes.add("topics", lack)
    if strays := set(result.corpus.languages) - {*main_languages(result.corpus), *pairs_by_target}:
        notes.add("topics", f"Too few documents to be judged: {', '.join(sorted(strays))}")
    tables = []
    for lang, own_pairs in pairs_by_target.items():
        between: dict[str, Any] = {"source": source, "target": lang, "chain": chain}
        given: dict[str, Any] = {"pairs": own_pairs, "encoder": asked.encoder, "labels": labels}
        evidence, topics = gathered(
            result, (source, lang), unseen, notes, **given, chain=chain, seed=seed
        )
        own = Target(lang, graded(evidence), _translations(found, (source, lang), own_pairs))
        own.top_pairs = _top_pairs(found, unseen.reference, between, delta)
        if unseen.test is not None:
            settings: Any = dict(between, labels=labels, delta=delta, in_training=in_training)
            classify = partial(adaptation, result, unseen.test, **settings, seed=seed)
            own.adaptation = notes.attempt("adaptation", f"classifier for {lang}", classify)
            notes.add("adaptation", *(own.adaptation.notes if own.adaptation else ()))
        found.targets.append(own)
        tables.append(topics)
    found.alignment = pd.concat(tables, ignore_index=True) if tables else None
    subset = {"where": asked.where, "cluster": asked.cluster, "coded": asked.coded}
    measure_covariates(found, asked.formula or model_formula(result), **subset)
    found.convergence = notes.attempt("convergence", "verdict", partial(convergence, result))
    notes.add("convergence", *(found.convergence.notes if found.convergence else ()))
    if unseen.test is not None and structure.response is not None:
        predict = partial(response_errors, result, unseen.test, chain, seed)
        found.prediction = notes.attempt("response", "test", predict)
    if unseen.test is not None and structure.labels is not None:
        predict = partial(label_accuracies, result, unseen.test, chain, seed)
        found.classification = notes.attempt("labels", "test", predict)
    return found


def _directions(
    result: Fit, pairs: Pairs | None, source: str | None, target: str | None
) -> tuple[str, dict[str, Pairs | None]]:
    """Return the source, and each target's pairs. A list of pairs has one target."""
    corpus, main = result.corpus, main_languages(result.corpus)
    if len(main) == 1 and target is None:
        return corpus.languages[language_position(result, source or main[0])], {}
    origin = pairs.attrs if isinstance(pairs, pd.DataFrame) and target is None else {}
    links = sweep_estimate(result).structure.soft_links
    if links and not (target and language_position(result, target) == links.source):
        source = source or corpus.languages[links.source]
    sources, targets = zip(
        *language_couples(corpus, source or origin.get("source"), target), strict=True
    )
    served = targets if isinstance(pairs, Lexicon) else [origin.get("target", targets[0])]
    return sources[0], {lang: pairs if lang in served else None for lang in targets}


def _translations(
    found: Measures, languages: Languages, pairs: Pairs | None
) -> TransferVerdict | None:
    """Measure the CVL of the translations that were given, or else held back."""
    if pairs is None and not (pairs := held_back_pairs(found.result, languages)):
        return None
    between: dict[str, Any] = {"source": languages[0], "target": languages[1], "chain": found.chain}
    test = partial(transfer_verdict, found.result, pairs, **between, seed=found.seed)
    return found.notes.attempt("bounds", f"CVL of the pairs for {languages[1]}", test)


def _top_pairs(
    found: Measures, reference: Corpus | None, between: dict[str, Any], delta: float
) -> pd.DataFrame | None:
    """Return the table of `transfer`, with CNPMI if there is a reference."""
    result, notes, lang = found.result, found.notes, between["target"]
    bound = partial(transfer, result, **between, delta=delta)
    if (table := notes.attempt("bounds", f"CVL for {lang}", bound)) is None or reference is None:
        return table
    score = partial(coherence, result, reference, table, **between)
    if (scored := notes.attempt("topics", f"CNPMI for {lang}", score)) is None:
        return table
    if missing := scored.attrs["num_missing_words"]:
        lack = f"the linked reference lacks {missing:,} of the top words, whose CNPMI is 0"
        notes.add("topics", f"For {found.source} and {lang}, {lack}")
    if (never := (scored["cnpmi"] == -1).mean()) > _OFTEN_APART:
        apart = (
            f"{never:.0%} of the pairs never meet in the {scored.attrs['num_links']:,} "
            "reference links and score −1; a small reference lowers CNPMI"
        )
        notes.add("topics", f"For {found.source} and {lang}, {apart}")
    return scored
