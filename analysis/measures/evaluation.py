"""`evaluate`: the one way in which reports, comparisons and experiments take measures."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import pandas as pd

from crosstopic.analysis.measures.definition import Measure, Score, Trial
from crosstopic.analysis.measures.estimates import estimate
from crosstopic.analysis.measures.inputs import (
    Languages,
    as_list,
    encoded,
    language_pair,
    posterior_lack,
)
from crosstopic.analysis.measures.standard import STANDARD
from crosstopic.analysis.measures.word_pairs import Pairs
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, as_documents, overlap, unseen_part
from crosstopic.inference import Fit
from crosstopic.inference.internal import language_position, sweep_estimate, whole_number


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` found. ``evaluation[name]`` is a measure's value.

    Attributes
    ----------
    notes : list of str
        Why a measure is missing, which documents were trained on, and what the posterior lacks.
    """

    measures: dict[str, Measure]
    scores: dict[str, list[Score]]  # one for each chain, or the posterior's
    notes: list[str]

    @property
    def by_chain(self) -> pd.DataFrame:
        """The values: a row for each chain that was measured, and a column for each measure."""
        values = {name: [each.value for each in own] for name, own in self.scores.items()}
        return pd.DataFrame(values).rename_axis("chain")

    @property
    def table(self) -> pd.DataFrame:
        """By measure: ``value``, ``sd`` over chains, ``low`` and ``high`` (95%), ``baseline``."""
        rows = {
            name: (each.mean, each.spread, *each.interval(), each.baseline)
            for name, chains in self.scores.items()
            if (each := estimate(self.measures[name], [[chains]]))
        }
        columns = ["value", "sd", "low", "high", "baseline"]
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="measure"), columns)

    def __getitem__(self, name: str) -> float:
        return float(self.by_chain[name].mean(skipna=False))

    def __repr__(self) -> str:
        return "\n".join([self.table.round(3).to_string(), *self.notes])


def evaluate(
    result: Fit,
    measures: Iterable[str | Measure] | str | Measure | None = None,
    *,
    extra: Iterable[Measure] | Measure = (),
    test: Documents | Corpus | None = None,
    reference: Documents | Corpus | None = None,
    pairs: Pairs | None = None,
    translations: Mapping[str, Pairs] | None = None,
    source: str | None = None,
    target: str | None = None,
    chain: int | Literal["each"] | None = None,
    vocabulary: Corpus | None = None,
    cardinality: int = 5,
    num_sweeps: int = 100,
    seed: int = 0,
    keep_seen: bool = False,
) -> Evaluation:
    """Take measures of a fit on held-out data.

    Parameters
    ----------
    measures
        Names of standard measures, and `Measure` objects; one that cannot be taken is an error. By
        default, all standard measures that the data allows; one that is refused leaves a note.
    extra
        More measures, each of which leaves a note if it cannot be taken.
    test, reference
        Unseen documents, and unseen linked documents for CNPMI.
    pairs, source, target, cardinality
        As in `transfer`: without ``pairs``, CVL is that of the top words.
    translations
        Pairs of a source word and its translation, by target language. ``similarity`` is the mean
        over those languages. By default they are the ``pairs``.
    chain
        A chain, or ``"each"`` for the mean and the spread over all. By default the posterior, but
        CVL and its kin are always those of a last sweep, and then `Fit.reference_chain`'s.
    vocabulary
        A corpus that knows more words than the fit, whose tokens count in the held-out scores too.
    num_sweeps, seed
        For inferring the test documents' topic shares.
    keep_seen
        Score the test documents that were trained on too, which are otherwise left out.

    Examples
    --------
    >>> from crosstopic.corpus import Corpus, sample_documents
    >>> from crosstopic.inference import fit
    >>> from crosstopic.models import PLTM
    >>> parts = dict(list(sample_documents(languages=["en", "de"]).groupby("split")))
    >>> result = fit(PLTM(8), Corpus(parts["train"]), num_sweeps=50)
    >>> list(evaluate(result, ["retrieval", "heldout"], test=parts["test"]).table.index)
    ['retrieval', 'heldout']
    """
    sweep_estimate(result, None if chain == "each" else chain)
    chains: Iterable[Any] = range(result.num_chains) if chain == "each" else [chain]
    must_have = named_measures(() if measures is None else measures)
    wanted = named_measures(
        [*(STANDARD if measures is None else must_have.values()), *as_list(extra)]
    )
    corpus, languages = result.corpus, _languages(result, source, target)
    own_test, reference = (_in_languages(corpus, each, languages) for each in (test, reference))
    leak = flattery = ""
    if own_test is not None and not keep_seen:
        own_test, leak = unseen_part(corpus, own_test)
        test = own_test if leak else test
    if reference is not None and not keep_seen:
        flattery = overlap(corpus, reference).flattery("reference")
    pairs = list(pairs) if isinstance(pairs, Iterator) else pairs
    if translations is None:
        translations = {} if pairs is None else {languages[1]: pairs}
    data: dict[str, Any] = {
        "test": own_test,
        "reference": reference,
        "pairs": pairs,
        "translations": translations,
        "vocabulary": _in_languages(vocabulary, test, languages) if vocabulary else own_test,
        "cardinality": whole_number("cardinality", cardinality, 1),
        "num_sweeps": whole_number("num_sweeps", num_sweeps, 1),
        "seed": whole_number("seed", seed, 0),
    }
    trials = [Trial(result, each, *languages, **data) for each in chains]
    scores, refused = {}, dict[str, list[str]]()
    for name, measure in wanted.items():
        lack = measure.lacks(trials[0])
        if lack and name in STANDARD and name not in must_have:
            continue
        try:
            if lack:
                cause = leak and f"; {leak} without keep_seen=True"
                raise CrosstopicError(f"{name} needs {lack}{cause}")
            scores[name] = [_score(measure, trial) for trial in trials]
        except CrosstopicError as error:
            if name in must_have:
                raise
            refused.setdefault(str(error), []).append(name)
    notes = [f"{note}." for note in (leak, flattery) if note]
    notes += [f"There is no {' or '.join(names)}: {why}." for why, names in refused.items()]
    if chain is None and (lack := posterior_lack(result)):
        notes.append(lack)
    return Evaluation(wanted, scores, notes)


def named_measures(measures: Any) -> dict[str, Measure]:
    """Return measures by name, after looking up the standard ones."""
    named: dict[str, Measure] = {}
    for each in as_list(measures):
        measure = STANDARD.get(each) if isinstance(each, str) else each
        if not isinstance(measure, Measure):
            raise CrosstopicError(
                f"a measure is a Measure or one of {', '.join(STANDARD)}, not {each!r:.60}"
            )
        if STANDARD.get(measure.name, named.get(measure.name, measure)) is not measure:
            raise CrosstopicError(f"two measures are called {measure.name}; rename yours")
        named[measure.name] = measure
    return named


def _score(measure: Measure, trial: Trial) -> Score:
    value = measure.function(trial)
    if not isinstance(value, Score | Real):
        raise CrosstopicError(
            f"{measure.name} must return a number or trial.mean(values), not a "
            f"{type(value).__name__}"
        )
    return value if isinstance(value, Score) else Score(float(value))


def _languages(result: Fit, source: str | None, target: str | None) -> Languages:
    """Return the source and the target. A fit's only language is both."""
    known = result.corpus.languages
    if len(known) > 1:
        return language_pair(result.corpus, source, target)
    source, target = (
        known[language_position(result, lang or known[0])] for lang in (source, target)
    )
    return source, target


def _in_languages(
    corpus: Corpus, documents: Documents | Corpus | None, languages: Languages
) -> Corpus | None:
    """Encode the documents in two languages, of which they may lack one."""
    if documents is None:
        return None
    is_corpus = isinstance(documents, Corpus)
    frame = (
        documents.documents
        if isinstance(documents, Corpus)
        else as_documents(documents, lenient=True)
    )
    present = set(frame["lang"])
    ready = is_corpus and present <= set(languages)
    wanted = [lang for lang in languages if lang in present] or languages
    if is_corpus and present & set(wanted):  # or each pair would convert all languages' rows
        frame = frame[frame["lang"].isin(wanted)]
    return encoded(corpus, documents if ready else frame, wanted)
