"""The `Fit`: chains of a model on a corpus, and all that can be read from them."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import (
    Documents,
    StrPath,
    TextOptions,
    as_key,
    by_kind,
    call_of,
    joined_columns,
    metadata_of,
    source_of,
    takes,
    warn,
)
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.history import (
    FEW_DRAWS,
    FEWEST_SETTLED_SWEEPS,
    earliest_stop,
    has_settled,
    is_level,
)
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.arrays.schedule import Unseen
from crosstopic.inference.options import ProcessOptions, whole_number
from crosstopic.inference.results.classifier import Classifier
from crosstopic.inference.results.estimate import TopicEstimate, position_of
from crosstopic.inference.results.merge import merged_state
from crosstopic.inference.results.pool import RECURRING, PooledEstimate, word_similarity
from crosstopic.inference.results.posterior import Posterior, TopicReader, tail_of
from crosstopic.inference.results.predictions import (
    classifier_of,
    coefficient_table,
    predictors,
    target_of,
)
from crosstopic.inference.results.summary import as_html, movement_line, summary_rows
from crosstopic.inference.results.sweep import Levels, SweepEstimate
from crosstopic.inference.results.top_words import all_names, names_in_chain, renamed
from crosstopic.inference.results.unseen import encoded
from crosstopic.inference.state import FitState
from crosstopic.inference.steps import Step, recorded_as, resumed
from crosstopic.inference.storage.schema import read_fit, write_fit
from crosstopic.inference.storage.shards import with_shards
from crosstopic.inference.structure import Model
from crosstopic.models import Forest
from crosstopic.models.internal import Indices

if TYPE_CHECKING:
    import xarray


class Fit:
    """Chains of a model on a corpus, from `fit` or `load`. A fit never changes.

    Without ``chain``, a method reads the `posterior`: the later sweeps of all chains, with their
    topics matched. ``chain=N`` reads the last sweep of one chain, in that chain's own numbers.
    `assignments`, `conditionals` and `levels` describe single tokens, and so always one sweep.

    Attributes
    ----------
    corpus : Corpus
    model_name : str
    num_topics, num_chains, num_sweeps : int
    planned_sweeps : int
        The sweeps that were asked for: more than ``num_sweeps`` after Ctrl-C, or in a checkpoint.
    forest : Forest
    """

    def __init__(self, state: FitState, counts: Counts | None = None) -> None:
        self._state = state
        self._sweeps = [SweepEstimate(state.structure, chain, counts) for chain in state.chains]
        self.corpus, self.model_name = state.corpus, state.model_name
        self.num_topics, self.num_chains = int(state.structure.num_topics), len(state.chains)
        self.num_sweeps, self.planned_sweeps = state.num_sweeps, state.planned_sweeps
        self.forest: Forest = state.structure.forest
        self._classifiers: dict[tuple[int | None, bool], Classifier] = {}

    @cached_property
    def trace(self) -> "xarray.Dataset":
        """What was recorded, over (chain, draw), where ``draw`` is the sweep's number.

        It holds ``log_joint``, the sampled parameters, the monitors' values, and what was kept.
        """
        about = {"model": self.model_name, "num_tokens": self.corpus.num_tokens}
        structure = self._state.structure
        axes = {name: structure.axes_of(name) for name in structure.priors.sampled}
        return self._state.history.dataset(about, axes).assign_coords(structure.axis_labels())

    @cached_property
    def posterior(self) -> Posterior:
        """Means and intervals over the later sweeps of all chains: the figures to report."""
        return Posterior(self._pooled, self.corpus, self._names(None))

    @property
    def topic_names(self) -> list[str]:
        """The name of each topic. One without a name of its own is called ``topic 3``, say."""
        return all_names(self._names(None), self.num_topics)

    def rename(self, names: Mapping[int | str, str | None]) -> "Fit":
        """Return a fit in which topics, given by number or by name, have new names.

        The names reach every table, plot and export, and follow the topics into the other chains.
        """
        new = renamed(self._names(None), names, self.num_topics)
        state = self._state.after(call_of("result.rename", source_of("names", names)))
        result = Fit(replace(state, topic_names=new, named_chain=self.reference_chain))
        result._sweeps = self._sweeps  # their counts are the same
        return result

    def merge(self, topics: Mapping[str, Iterable[int | str]]) -> "Fit":
        """Return a fit with fewer topics, as in ``merge({"economy": [1, 4]})``.

        A merged topic has the tokens of its parts in every kept sweep of every chain, so its
        intervals are those of their sum. It takes the place of its first part, and later topics
        move up, with their names. The result cannot be resumed or updated, so keep this fit too.
        """
        state = merged_state(self._state, self._pooled, self._names(None), topics)
        return Fit(state.after(call_of("result.merge", source_of("topics", topics))))

    def with_columns(self, table: Any, *, on: str = "id") -> "Fit":
        """Return this fit with the columns of a table, or of a file, on its documents.

        The table is joined on ``on``, and on ``lang`` if it has that. A document without a row gets
        blanks. A column of the same name is replaced, unless the model has read it.
        """
        columns, documents = joined_columns(self.corpus, table, on), metadata_of(self.corpus)
        read = {"link", "response", *self._state.model_columns}.intersection(columns)
        for name in read:
            new = columns[name].dropna().map(as_key)
            if name not in documents or (new != documents[name][new.index].map(as_key)).any():
                raise CrosstopicError(
                    f"the column {name!r} belongs to the model, and cannot change without a new "
                    "fit; give the table's column another name"
                )
        corpus = self.corpus._with_columns(dict(columns.drop(columns=list(read)).items()))
        state = self._state.after(call_of("result.with_columns", source_of("table", table), on=on))
        result = Fit(replace(state, corpus=corpus))
        result._sweeps = self._sweeps
        return result

    @property
    def assignments(self) -> NDArray[np.int32]:
        """The (chain, token) topics of the last sweep."""
        return np.array([chain.topics for chain in self._state.chains], np.int32)

    @property
    def log_joint(self) -> Floats:
        """The (chain,) collapsed log p(words, topics, paths, responses) at the last sweep."""
        return np.array([estimate.log_joint for estimate in self._sweeps])

    @property
    def best_chain(self) -> int:
        """The chain of highest log joint: on average over the trace's second half, or at the end.

        The end decides in runs of under 200 sweeps, which still climb, and in fits without sums.
        """
        if self.num_chains == 1:
            return 0
        # One sweep's log joint is noisy.
        late = self._state.history.draws > self.num_sweeps / 2
        has_past = late.any() and self._state.chains[0].sums.blocks
        if self.num_sweeps < FEWEST_SETTLED_SWEEPS or not has_past:
            return int(np.argmax(self._last_log_joints))
        return int(self._state.history.variables["log_joint"][:, late].mean(axis=1).argmax())

    @property
    def reference_chain(self) -> int:
        """The chain whose topics, and their numbers, the posterior has.

        It is the `best_chain` of a new fit. `resume` keeps it, so that no topic is renumbered.
        """
        return (
            self.best_chain if self._state.reference_chain is None else self._state.reference_chain
        )

    def parameters(self, chain: int | None = None) -> dict[str, Floats]:
        """Return the priors' values by name, whether fixed or sampled. α is per topic."""
        estimate = topic_estimate(self, chain)
        values = {**estimate.structure.priors.fixed, **estimate.values}
        return {name: np.array(value) for name, value in values.items()}

    def topic_word(self, lang: str, chain: int | None = None) -> Floats:
        """Return the (topic, word) probabilities over ``corpus.vocabulary[lang]``, with priors.

        A background's part is left out, and is in ``forest.background``.
        """
        return self._reader(chain).topic_word(lang)

    def doc_topic(self, chain: int | None = None, *, smooth: bool = False) -> Floats:
        """Return each document's own (document, topic) shares, with α only if ``smooth``.

        An empty document gets the prior mean.
        """
        return self._reader(chain).doc_topic(smooth=smooth)

    def top_words(
        self,
        n: int = 10,
        chain: int | None = None,
        *,
        by: str = "probability",
        weight: float | None = None,
    ) -> pd.DataFrame:
        """Return lists of the ``n`` best words: a row per topic, a column per language.

        A list has only words that the language uses in the topic, and no negations, so it may be
        shorter. It is empty where the topic has next to no text in the language. If some topics
        have names, the first column is ``name``.

        Parameters
        ----------
        by
            ``"probability"``; ``"lift"``, for the words that belong to the topic alone; or a blend
            of the two: ``"frex"`` (of their ranks) or ``"relevance"`` (of their logarithms).
        weight
            That of exclusivity in FREX (0.5), or that of probability in relevance (0.6).
        """
        return self._reader(chain).top_words(n, by=by, weight=weight)

    def conditionals(self, tokens: ArrayLike | None = None, chain: int | None = None) -> Floats:
        """Return the (token, topic) distribution that each token would be redrawn from.

        ``tokens`` are rows of ``corpus.tokens()``, as numbers or as a mask; by default all. The
        sweep is the last of ``chain``, or else of the `reference_chain`.
        """
        return sweep_estimate(self, chain).conditionals(self._token_numbers(tokens))

    def levels(self, tokens: ArrayLike | None = None, chain: int | None = None) -> Levels:
        """Return the document, word and response factors of `conditionals`."""
        return sweep_estimate(self, chain).levels(self._token_numbers(tokens))

    def transform(
        self,
        documents: Documents | Corpus,
        *,
        chain: int | None = None,
        side_by_side: bool = False,
        anchored: bool | None = None,
        num_sweeps: int = 100,
        linked: bool = False,
        smooth: bool = False,
        seed: int = 0,
    ) -> Floats:
        """Infer the (document, topic) shares of unseen documents, with the topics fixed.

        Unknown words are skipped (``corpus.encode(documents).unknown_counts`` counts them), unless
        the fit's lexicon translates them. A document without a known word gets the prior mean.
        Responses and soft links are not used.

        Parameters
        ----------
        side_by_side
            Return each chain's shares after the other's, scaled to sum to 1, in place of their
            mean. Those make better features, but are not one set of topics.
        anchored
            Whether to estimate the words of the topics that links cover from the linked documents
            alone, which makes shares comparable across languages. By default that is done where a
            few links are all that ties the languages.
        num_sweeps
            Shares are averaged over the last four fifths of these.
        linked
            Infer each link group jointly. Otherwise a row depends on no other.
        smooth
            Add α to the counts.
        """
        return self._reader(chain).transform(
            documents,
            side_by_side=side_by_side,
            anchored=anchored,
            num_sweeps=num_sweeps,
            linked=linked,
            smooth=smooth,
            seed=seed,
        )

    def score(
        self,
        documents: Documents | Corpus,
        *,
        crosslingual: bool = False,
        chain: int | None = None,
        num_sweeps: int = 100,
        seed: int = 0,
    ) -> float:
        """Return the held-out log-likelihood per known token. Higher is better.

        Each random half of a document is scored from the shares of the other half or, if
        ``crosslingual``, each document from those of its linked partners in other languages.
        Documents that the fit was trained on are left out, and counted in a warning.
        """
        reader = self._reader(chain)
        return reader.score(documents, crosslingual=crosslingual, num_sweeps=num_sweeps, seed=seed)

    def predict(
        self,
        documents: Documents | Corpus,
        *,
        interval: float | None = None,
        center: bool = False,
        spread_senses: bool = True,
        chain: int | None = None,
        num_sweeps: int = 100,
        seed: int = 0,
    ) -> Any:
        """Predict responses on their own scale, or labels, from all chains unless one is named.

        Parameters
        ----------
        interval
            The mass of a central predictive interval, such as 0.9.
        center
            Shift each language's predictions to the mean training response. That helps a language
            without responses, but only if these documents have the same mean, and a prediction
            then depends on the other rows.
        spread_senses
            With a lexicon, share each word's topic counts among all its concepts. Without that, a
            chain's last draw of paths is used, and predictions get worse as the chain gets longer.

        Returns
        -------
        A (document,) array or, with ``interval``, a DataFrame of ``prediction``, ``lower`` and
        ``upper``.
        """
        target, sweeps = target_of(self._state.structure), self._chosen_sweeps(chain)
        if (labels := self._state.structure.labels) is not None:
            if interval is not None or center:
                raise CrosstopicError(
                    "interval and center apply to responses; for labels, see predict_proba"
                )
            table = self.predict_proba(
                documents,
                spread_senses=spread_senses,
                chain=chain,
                num_sweeps=num_sweeps,
                seed=seed,
            )
            return labels.classes(self.corpus)[table.to_numpy().argmax(axis=1)]
        tail = None if interval is None else tail_of(interval, "interval")
        unseen = Unseen.of(encoded(self.corpus, documents))
        chains = predictors(sweeps, unseen, spread_senses, num_sweeps, seed)
        languages = unseen.tokens.document_languages if center else None
        return target.predict(self.corpus, chains, tail, languages)

    def predict_proba(
        self,
        documents: Documents | Corpus,
        *,
        topics_only: bool = False,
        spread_senses: bool = True,
        chain: int | None = None,
        num_sweeps: int = 100,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Return the probabilities behind `predict`'s labels, with a column for each class.

        They add to the topics what single words say of a class, which the first call learns from
        the fit's documents. ``topics_only`` gives softmax(η z̄) alone, averaged over the chains.
        """
        if (labels := self._state.structure.labels) is None:
            raise CrosstopicError("this fit has no classes; fit MLSLDA with target='label'")
        sweeps, unseen = self._chosen_sweeps(chain), Unseen.of(encoded(self.corpus, documents))
        chains = predictors(sweeps, unseen, spread_senses, num_sweeps, seed)
        table = labels.probabilities(chains)
        if not topics_only:
            if (key := (chain, spread_senses)) not in self._classifiers:
                self._classifiers[key] = classifier_of(self.corpus, sweeps, spread_senses)
            table = self._classifiers[key].probabilities(unseen.tokens, table)
        return pd.DataFrame(table, columns=pd.Index(labels.classes(self.corpus), name="label"))

    def coefficients(
        self, n: int = 10, chain: int | None = None, *, interval: float = 0.9
    ) -> pd.DataFrame:
        """List the topics by η, highest first, with their ``n`` top words in each language.

        ``eta`` is on the responses' own scale: the prediction for a document of that topic alone.
        ``sd``, ``lower`` and ``upper`` give its uncertainty within and between the matched chains.
        For one named ``chain`` they hold only what is left given that chain's last sweep.
        Labels have one such list for each class, under the index (``label``, ``topic``), and
        ``eta`` is the log-odds of the class against the average class.
        """
        estimate = self._pooled if chain is None else sweep_estimate(self, chain)
        table = coefficient_table(self.corpus, estimate, interval)
        words = self.top_words(n, chain).iloc[table.index.get_level_values("topic")]
        return pd.concat([table, words.set_axis(table.index)], axis=1)

    @takes(ProcessOptions)
    def resume(
        self,
        num_sweeps: int,
        *,
        until: str | None = None,
        sampler: str | None = None,
        **options: Any,
    ) -> "Fit":
        """Return a fit with ``num_sweeps`` more. The topics keep their numbers and names.

        Parameters
        ----------
        until
            As in `fit`.
        sampler
            By default the fit's own, with which the draws are those of an unbroken run.

        Other Parameters
        ----------------
        {options}
        """
        from crosstopic.inference.mcmc.loop import resume  # reading a fit needs no sampler

        self._refuse_if_merged("resume")
        given = ProcessOptions(**by_kind(options, ProcessOptions)[0])
        sampler = self._state.options.sampler if sampler is None else sampler
        planned = self.num_sweeps + whole_number("num_sweeps", num_sweeps, 0, sys.maxsize)
        state = self._state.with_options(until=until, sampler=sampler)
        call = call_of("result.resume", num_sweeps=num_sweeps, until=until, sampler=sampler)
        steps = resumed(state.steps, state.steps_as_run, call)
        state = replace(state, planned_sweeps=planned, steps=steps)
        if self.num_sweeps:  # before the first sweep there are no topics to keep
            state = replace(state, reference_chain=self.reference_chain)
        names = [self._names(chain) for chain in range(self.num_chains) if given.monitors]
        result = Fit(resume(state, given, Fit, names))
        if until:
            warn_unless_settled(result)
        return result

    @takes(TextOptions, ProcessOptions)
    def update(
        self,
        documents: Documents | Corpus,
        *,
        model: Model | None = None,
        num_sweeps: int = 200,
        **options: Any,
    ) -> "Fit":
        """Return a fit of this one's documents and some new ones, with their words and languages.

        Each chain goes on from its topics, so those keep their numbers and names. `movement` says
        how far they have changed.

        Parameters
        ----------
        model
            The model, with as many topics. It is needed only for what the fit does not hold, such
            as a lexicon for a new language, and an error then says so.
        num_sweeps
            Over all documents. The posterior rests on the later ones of these alone.

        Other Parameters
        ----------------
        {options}

        Notes
        -----
        The options of preprocessing apply to a new language alone, and their defaults are the
        first language's.
        """
        from crosstopic.inference.mcmc.update import updated_state  # reading a fit needs no sampler

        self._refuse_if_merged("update")
        text, process = by_kind(options, TextOptions, ProcessOptions)
        whole_number("num_sweeps", num_sweeps, 1)
        earlier = replace(self._state, reference_chain=self.reference_chain)
        if earlier.named_chain is not None:  # the chains may be matched otherwise afterwards
            earlier = replace(
                earlier, topic_names=self._names(None), named_chain=self.reference_chain
            )
        start = updated_state(earlier, self._pooled.topical_counts, documents, model, text)
        start = replace(start, steps=earlier.steps_as_run, planned_sweeps=0)
        given = text | ({} if model is None else {"model": model}) | {"num_sweeps": num_sweeps}
        call = call_of("result.update", source_of("new_documents", documents), **given)
        with recorded_as(lambda: Step.of(call)):
            result = Fit(start).resume(num_sweeps, **process)
        assert result.movement is not None
        if far := [result.topic_names[k] for k in np.flatnonzero(result.movement > 1 - RECURRING)]:
            warn(f"these topics have become other ones, so read them anew: {', '.join(far):.300}")
        return result

    @cached_property
    def movement(self) -> Floats | None:
        """How far each topic's words moved in the last `update`, from 0 to 1; None without one.

        It is 1 less their similarity before and after, as in `Posterior.similarity`. New words
        count, but a new language does not.
        """
        if (earlier := self._state.earlier_counts) is None:
            return None
        now = self._pooled.topical_counts[: earlier.shape[0]]
        return np.asarray(1 - word_similarity(earlier, now).diagonal())

    def save(self, path: StrPath) -> None:
        """Write the whole fit to one file. A file already there is replaced only on success."""
        write_fit(self._state, path)

    def summary(self) -> str:
        """Describe the model, the corpus, the priors and the chains in a few lines."""
        rows = summary_of(self)
        width = max(map(len, rows))
        return "\n".join(f"{label:<{width}}  {line}" for label, line in rows.items())

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_html(summary_of(self), self.top_words(8), self.corpus.languages)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self._state,)

    @property
    def _last_log_joints(self) -> Floats:
        """`log_joint`, from the trace if that has the last sweep, which spares counting it."""
        history = self._state.history
        if self.num_sweeps in history.draws[-1:]:
            return history.variables["log_joint"][:, -1]
        return self.log_joint

    @cached_property
    def _pooled(self) -> PooledEstimate:
        similarity = self._state.similarity
        return PooledEstimate(self._sweeps, self.reference_chain, self.num_sweeps, similarity)

    def _refuse_if_merged(self, verb: str) -> None:
        if self._state.merges:
            raise CrosstopicError(
                f"under more sweeps a merged topic would not stay the sum of its parts; {verb} the "
                "fit that this one was merged from, which keeps its numbers, and merge that again"
            )

    def _reader(self, chain: int | None) -> TopicReader:
        return TopicReader(topic_estimate(self, chain), self.corpus, given_names(self, chain))

    def _chosen_sweeps(self, chain: int | None) -> list[SweepEstimate]:
        return self._sweeps if chain is None else [sweep_estimate(self, chain)]

    def _names(self, chain: int | None) -> Mapping[int, str]:
        names, named = self._state.topic_names, self._state.named_chain
        if not names or named is None:
            return names
        own = self.reference_chain if chain is None else chain
        return names if own == named else names_in_chain(names, self._pooled.matching, named, own)

    def _token_numbers(self, tokens: Any) -> Indices:
        numbers = np.arange(self.corpus.num_tokens)
        if tokens is None:
            return numbers
        try:
            chosen: Any = tokens if isinstance(tokens, slice) else np.atleast_1d(tokens)
            return numbers[:0] if np.size(chosen) == 0 else numbers[chosen].ravel()
        except IndexError as error:
            raise CrosstopicError(f"tokens must be rows of corpus.tokens(): {error}") from None


def load(path: StrPath, *, tokenizer: Any = None, stem: Any = None) -> Fit:
    """Open a saved fit. That runs no code from the file, and checks every index.

    ``tokenizer`` and ``stem`` hand back your own functions, if the corpus was made with some.
    """
    return Fit(with_shards(read_fit(path, tokenizer, stem), path))


def load_topics(path: StrPath) -> Fit:
    """Open a saved fit to show its topics. It has no intervals, and must not be saved again."""
    return Fit(with_shards(read_fit(path, None, None, only_topics=True), path))


def fit_state(result: Fit) -> FitState:
    """Return the state behind a fit, for the project's own layers."""
    if not isinstance(result, Fit):
        raise CrosstopicError(f"a Fit from fit or load is needed, not a {type(result).__name__}")
    return result._state


def sweep_estimate(result: Fit, chain: int | None = None) -> SweepEstimate:
    """Return the last sweep of a chain, by default of the one that numbers the topics."""
    size = len(fit_state(result).chains)
    if chain is not None and whole_number("chain", chain, 0) >= size:
        raise CrosstopicError(f"there is no chain {chain}: the chains are 0 to {size - 1}")
    return result._sweeps[result.reference_chain if chain is None else chain]


def pooled_estimate(result: Fit) -> PooledEstimate:
    """Return the estimate of the posterior, for the project's own layers."""
    fit_state(result)
    return result._pooled


def topic_estimate(result: Fit, chain: int | Literal["posterior"] | None = None) -> TopicEstimate:
    """Return the posterior's estimate or, if a chain is named, that of its last sweep."""
    return (
        pooled_estimate(result)
        if chain is None or chain == "posterior"
        else sweep_estimate(result, chain)
    )


def given_names(result: Fit, chain: int | None = None) -> Mapping[int, str]:
    """Return the names that topics were given, by their numbers in a chain."""
    sweep_estimate(result, chain)
    return result._names(chain)


def summary_of(result: Fit, chain: int | None = None) -> dict[str, str]:
    """Return the labelled lines of `Fit.summary`, with the priors of the posterior or a chain."""
    values = result.parameters(chain)
    rows = summary_rows(fit_state(result), values, result._last_log_joints, result.best_chain)
    if fit_state(result).options.until:
        rows["sweeps"] += "; run until settled" if is_settled(result) else "; run to the limit"
    if result.movement is not None:
        rows["moved"] = movement_line(result.movement, result.topic_names)
    return rows


def language_position(result: Fit, lang: str) -> int:
    """Return a language's position in a fit, or an error that lists the known ones."""
    return position_of(lang, result.corpus.languages)


def is_settled(result: Fit) -> bool:
    """Tell whether ``until="settled"`` has ended a fit, or would."""
    state = fit_state(result)
    log_joints = state.history.variables["log_joint"]
    return has_settled(log_joints, state.structure.layout, result.num_sweeps)


def has_no_trend(result: Fit) -> bool:
    """Tell whether a fit passes the weaker test of `is_settled`, that no trend is significant."""
    log_joints = fit_state(result).history.variables["log_joint"]
    return is_level(log_joints, result.corpus.num_tokens, result.num_sweeps)


def warn_unless_settled(result: Fit) -> None:
    """Warn of a fit that was to run until it settled, and has reached its limit first."""
    if result.num_sweeps == result.planned_sweeps and not is_settled(result):
        fewest = earliest_stop(fit_state(result).structure.layout)
        warn(
            f"the chains have not been shown to settle within {result.num_sweeps:,} sweeps; resume "
            f"the fit, or allow more (the test needs {fewest} sweeps and {FEW_DRAWS} records)"
        )
