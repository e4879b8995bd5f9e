"""Who words it how: the words that set a party, a country or a period apart within a topic."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from crosstopic.analysis.covariates.clusters import clusters_by, link_units, same_texts
from crosstopic.analysis.covariates.log_odds import Groups, log_odds, with_intervals
from crosstopic.analysis.covariates.selection import Mask, cluster_column, taking_part, value_ranks
from crosstopic.analysis.measures.inputs import with_names
from crosstopic.analysis.measures.similarity import FEWEST, known_translations
from crosstopic.analysis.measures.ties import Ties, row_shares
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import are_main, as_text, language_name, originals
from crosstopic.inference import Fit
from crosstopic.inference.internal import fit_state, pooled_estimate, tail_of, whole_number
from crosstopic.models.internal import (
    Covariates,
    Indices,
    document_lengths,
    main_languages,
    token_documents,
    word_offsets,
)

WORDING_COLUMNS = (
    "topic",
    "name",
    "lang",
    "word",
    "concept",
    "log_odds",
    "lower",
    "upper",
    "cluster",
)
_MOST_VALUES, _PERIODS = 12, 3
_DRAWS = 4  # of each chain


def wording(
    result: Fit,
    by: str,
    *,
    n: int = 10,
    level: float = 0.9,
    where: ArrayLike | None = None,
    cluster: str | None = None,
) -> pd.DataFrame:
    """Find the words that set each value of a column apart from the others, within each topic.

    A group that only talks more about a topic has no words of its own. Groups are compared within
    each language. One that has a language to itself, as a country may, is compared with the other
    languages by concepts, which come from the fit's lexicon, encoder or links.

    Parameters
    ----------
    by
        Numbers or dates with more than 12 values are cut into three equally full ranges.
    n
        The most words for a topic, language and value. The surest come first.
    level
        The chance that no word of a topic has ``lower`` above zero, if all groups word it alike.
    where, cluster
        As in `effects`.

    Returns
    -------
    A DataFrame of ``topic``, ``lang``, the column ``by``, ``word``, ``log_odds``, ``lower`` and
    ``upper``. Rely on a word only if ``lower`` is above zero. If concepts were compared,
    ``concept`` names a word's surest one in the first language.

    Examples
    --------
    >>> from crosstopic.corpus import Corpus, sample_documents
    >>> from crosstopic.inference import fit
    >>> from crosstopic.models import PLTM
    >>> result = fit(PLTM(8), Corpus(sample_documents(["en", "de"])), num_sweeps=50)
    >>> list(wording(result, "label"))
    ['topic', 'lang', 'label', 'word', 'log_odds', 'lower', 'upper']
    """
    corpus, n = fit_state(result).corpus, whole_number("n", n, 1)
    tail_of(level)  # it refuses a level that is no probability
    if not isinstance(by, str):
        raise CrosstopicError(f"by must name one column, not {by!r:.60}")
    chosen = taking_part(corpus, [by], where)
    values, labels = _values(corpus, chosen, by)
    units = link_units(corpus, chosen, by_language=True)
    design = np.eye(len(labels))[values[chosen][np.unique(units, return_index=True)[1]]]
    cluster = cluster_column(corpus, cluster, chosen, units, design, [by])
    comparison = _Comparison(result, chosen, values, cluster)
    tables = []
    for topic, counts in enumerate(_counts_by_topic(result)):
        tests = with_intervals(pd.concat(comparison.tests(counts), ignore_index=True), level)
        surest = tests.iloc[np.argsort(tests["error"] / tests["log_odds"], kind="stable")]
        surest = surest.drop_duplicates(["value", "word"])  # a word may stand for many concepts
        tables.append(surest.groupby(["language", "value"]).head(n).assign(topic=topic))
    found = pd.concat(tables).sort_values(["topic", "language", "value"], kind="stable")
    words = np.array([*(word for own in corpus.vocabulary.values() for word in own), ""], object)
    columns = {"topic": found["topic"], "lang": np.array(corpus.languages)[found["language"]]}
    if by != "lang":
        columns[f"{by}_own" if by in WORDING_COLUMNS else by] = labels[found["value"]]
    columns["word"] = words[found["word"]]
    if comparison.alone:
        columns["concept"] = words[found["concept"]]
    table = pd.DataFrame(columns | dict(found[["log_odds", "lower", "upper"]].items()))
    table = table if cluster is None else table.assign(cluster=cluster)
    return with_names(table.reset_index(drop=True), result, None)


def wording_groups(table: pd.DataFrame) -> pd.Series:
    """Name the group of each row in a table from `wording`, with any of several languages."""
    by = [name for name in table if name not in WORDING_COLUMNS]
    if not by:
        return table["lang"].map(language_name)
    names = table[by[0]].map(as_text)
    return names + " (" + table["lang"] + ")" if table["lang"].nunique() > 1 else names


def _values(corpus: Corpus, chosen: Mask, by: str) -> tuple[Indices, Any]:
    """Return the (document,) groups, with -1 for one that takes no part, and the groups' labels."""
    covariates = Covariates(corpus.documents[chosen])
    codes, numbers = value_ranks(covariates, by, np.arange(chosen.sum()))
    cells = covariates.column(by).values()
    labels = cells.iloc[np.unique(codes, return_index=True)[1]].to_numpy(object)
    if numbers is not None and len(labels) > _MOST_VALUES:
        # By mean ranks, a value that most documents have is a range of its own.
        places = (pd.Series(codes).rank() - 0.5) / len(codes)
        ranges = pd.Series(codes).groupby(np.floor(_PERIODS * places))
        labels = np.array(
            list(map(_range_name, labels[ranges.min()], labels[ranges.max()])), object
        )
        codes = ranges.ngroup().to_numpy()
    if len(labels) < 2:
        raise CrosstopicError(f"{by!r} has one value only, so there is nothing to compare")
    values = np.full(len(corpus), -1)
    values[chosen] = np.unique(codes, return_inverse=True)[1]
    return values, labels


def _range_name(low: Any, high: Any) -> str:
    ends = (float(f"{end:.7g}") if isinstance(end, float) else end for end in (low, high))
    return " to ".join(dict.fromkeys(map(as_text, ends)))


def _counts_by_topic(result: Fit) -> Iterator[Any]:
    """Yield each topic's sparse (document, word) counts, averaged over sweeps and chains."""
    result.posterior  # noqa: B018 (it warns of a fit that has only its last sweeps)
    pooled, corpus = pooled_estimate(result), result.corpus
    tokens, shape = np.arange(corpus.num_tokens + 1), (corpus.num_tokens, result.num_topics)

    def mean_of(chain: int) -> Any:
        draws = [draw.chain.topics for _, draw in pooled.draws(chain)][-_DRAWS:]
        weights = np.full(corpus.num_tokens, 1 / len(draws), np.float32)
        return sum(sparse.csr_array((weights, topics, tokens), shape) for topics in draws)

    by_topic = pooled.pooled(map(mean_of, range(result.num_chains))).tocsc()
    documents, words = token_documents(corpus), pooled.layout.tokens.words
    for topic in range(result.num_topics):
        own = by_topic[:, [topic]]
        cells = documents[own.indices], words[own.indices]
        yield sparse.csr_array((own.data, cells), (len(corpus), word_offsets(corpus)[-1]))


class _Comparison:
    """Which groups are compared by words, within a language, and which by concepts."""

    def __init__(self, result: Fit, chosen: Mask, values: Indices, cluster: str | None) -> None:
        corpus = result.corpus
        self.values, self.lengths = values, document_lengths(corpus)
        self.languages, texts = corpus.document_languages, same_texts(corpus)
        self.clusters = texts if cluster is None else clusters_by(corpus, cluster)[texts]
        is_copy = pd.MultiIndex.from_arrays([originals(corpus), values]).duplicated()
        chosen = chosen & ~is_copy
        sizes = np.bincount(self.languages[chosen], minlength=len(corpus.languages))
        self.rows = {
            int(language): np.flatnonzero(chosen & (self.languages == language))
            for language in np.flatnonzero(are_main(sizes) & (sizes > 0))
        }
        self.alone = {  # the languages that have one group, with that group
            language: int(counts.argmax())
            for language, rows in self.rows.items()
            if are_main(counts := np.bincount(values[rows])).sum() == 1
        }
        if len(self.rows) == 1:
            self.alone = {}
        self.concepts = _concepts(result, list(self.rows)) if self.alone else None

    def tests(self, counts: Any) -> Iterator[pd.DataFrame]:
        """Yield tables of `log_odds` for a topic's counts, with ``language`` and ``concept``."""
        for language, rows in self.rows.items():
            if language not in self.alone:
                yield log_odds(counts[rows], self._groups(rows)).assign(
                    language=language, concept=-1
                )
        if self.concepts is None:
            return
        # A word counts for its translations as far as this topic uses each of them.
        parts = row_shares(self.concepts * (counts.sum(axis=0) + 0.01))
        rows = np.concatenate(list(self.rows.values()))
        tests = log_odds(counts[rows] @ parts, self._groups(rows))
        for language, value in self.alone.items():
            own = tests[tests["value"] == value]
            spoken = sparse.diags_array(counts[self.rows[language]].sum(axis=0)) @ parts
            # The group may also speak another language, and use a concept only there.
            own = own.assign(error=own["error"].where(spoken.sum(axis=0)[own["word"]] > 0))
            commonest = np.ravel(spoken.tocsc().argmax(axis=0))[own["word"]]
            yield own.assign(language=language, concept=own["word"], word=commonest)

    def _groups(self, rows: Indices) -> Groups:
        clusters = np.unique(self.clusters[rows], return_inverse=True)[1]
        return Groups(self.values[rows], clusters, self.lengths[rows])


def _concepts(result: Fit, languages: list[int]) -> Any:
    """Return the sparse (word, concept) ones. A concept is a word of the first of the languages.

    Only those that every language can express count, or a gap in a dictionary would be a finding.
    """
    corpus = result.corpus
    names = [corpus.languages[each] for each in languages]
    source, *targets = sorted(names, key=lambda lang: lang != main_languages(corpus)[0])
    found = [known_translations(Ties(result, (source, lang))) for lang in targets]
    pairs = np.unique(np.concatenate(found), axis=0)
    for lang, own in zip(targets, found, strict=True):
        if len(pairs := pairs[np.isin(pairs[:, 0], own[:, 0])]) < FEWEST:
            raise CrosstopicError(
                f"the groups differ in language, and no dictionary, encoder or set of links ties "
                f"{language_name(source)} and {language_name(lang)}; choose one language by where="
            )
    concepts = np.unique(pairs[:, 0])
    cells = np.append(pairs[:, 1], concepts), np.append(pairs[:, 0], concepts)
    return sparse.csr_array((np.ones(len(cells[0])), cells), (word_offsets(corpus)[-1],) * 2)
