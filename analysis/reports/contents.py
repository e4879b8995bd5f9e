"""Take all of a report's measures."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from crosstopic.analysis.covariates.codes import Coded
from crosstopic.analysis.covariates.estimates import model_formula
from crosstopic.analysis.diagnostics.chains import convergence
from crosstopic.analysis.measures.cooccurrence import coherence
from crosstopic.analysis.measures.domain_adaptation import adaptation
from crosstopic.analysis.measures.inputs import Languages, check_delta, posterior_lack
from crosstopic.analysis.measures.transfer_bound import transfer
from crosstopic.analysis.measures.word_pairs import Pairs, held_back_pairs
from crosstopic.analysis.reports.covariates import measure_covariates
from crosstopic.analysis.reports.measures import Measures, Target
from crosstopic.analysis.reports.predictions import label_accuracies, response_errors
from crosstopic.analysis.verdicts.evidence import gathered
from crosstopic.analysis.verdicts.grades import graded
from crosstopic.analysis.verdicts.held_out import held_out
from crosstopic.analysis.verdicts.topics import language_couples
from crosstopic.analysis.verdicts.translations import TransferVerdict, transfer_verdict
from crosstopic.corpus import Corpus, Encoder, Lexicon
from crosstopic.corpus.internal import Documents
from crosstopic.inference import Fit
from crosstopic.inference.internal import language_position, sweep_estimate, whole_number
from crosstopic.models.internal import main_languages

_OFTEN_APART = 0.25


def take_measures(
    result: Fit,
    *,
    reference: Documents | Corpus | None = None,
    test: Documents | Corpus | None = None,
    pairs: Pairs | None = None,
    source: str | None = None,
    target: str | None = None,
    labels: Iterable[Any] | None = None,
    encoder: Encoder | None = None,
    formula: str | None = None,
    where: ArrayLike | None = None,
    cluster: str | None = None,
    coded: Coded | None = None,
    chain: int | None = None,
    delta: float = 0.05,
    seed: int = 0,
    in_training: bool = False,
) -> Measures:
    """Take the measures that the options of `report` allow. ``in_training`` is `adaptation`'s."""
    structure = sweep_estimate(result, chain).structure
    delta, seed = check_delta(delta), whole_number("seed", seed, 0)
    labels = list(labels) if isinstance(labels, Iterator) else labels
    pairs = list(pairs) if isinstance(pairs, Iterator) else pairs
    source, pairs_by_target = _directions(result, pairs, source, target)
    found = Measures(result, chain, source, seed)
    notes, unseen = found.notes, held_out(result.corpus, reference, test, found.notes)
    found.has_reference, found.has_test = unseen.reference is not None, unseen.test is not None
    if chain is None and (lack := posterior_lack(result)):
        notes.add("topics", lack)
    if strays := set(result.corpus.languages) - {*main_languages(result.corpus), *pairs_by_target}:
        notes.add("topics", f"Too few documents to be judged: {', '.join(sorted(strays))}")
    tables = []
    for lang, own_pairs in pairs_by_target.items():
        between: dict[str, Any] = {"source": source, "target": lang, "chain": chain}
        given: dict[str, Any] = {"pairs": own_pairs, "encoder": encoder, "labels": labels}
        evidence, topics = gathered(
            result, (source, lang), unseen, notes, **given, chain=chain, seed=seed
        )
        own = Target(lang, graded(evidence), _translations(found, (source, lang), own_pairs))
        own.top_pairs = _top_pairs(found, unseen.reference, between, delta)
        if unseen.test is not None:
            options: Any = dict(between, labels=labels, delta=delta, in_training=in_training)
            classify = partial(adaptation, result, unseen.test, **options, seed=seed)
            own.adaptation = notes.attempt("adaptation", f"classifier for {lang}", classify)
            notes.add("adaptation", *(own.adaptation.notes if own.adaptation else ()))
        found.targets.append(own)
        tables.append(topics)
    found.alignment = pd.concat(tables, ignore_index=True) if tables else None
    measure_covariates(
        found, formula or model_formula(result), where=where, cluster=cluster, coded=coded
    )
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
