"""The `Fit`: chains of a model on a corpus, and all that can be read from them."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, StrPath, normalize_language
from crosstopic.inference.results import prediction, unseen
from crosstopic.inference.results.summary import summary_rows
from crosstopic.inference.results.view import ChainView, Levels
from crosstopic.inference.running.loop import drive, runner_for
from crosstopic.inference.running.options import Monitor, Options
from crosstopic.inference.running.workers import deferred_interrupt
from crosstopic.inference.storage.schema import read_run, write_run
from crosstopic.inference.structure.checks import whole_number
from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.model import Floats, Unseen
from crosstopic.inference.structure.run import Run
from crosstopic.models import Forest
from crosstopic.models.internal import Indices

if TYPE_CHECKING:
    import xarray


class Fit:
    """Chains of a model on a corpus, from `fit` or `load`. A fit never changes.

    Topics are numbered within a chain. Wherever ``chain`` is None, it is `best_chain`.

    Attributes
    ----------
    corpus : Corpus
    model_name : str
    num_topics, num_chains, num_sweeps : int
    planned_sweeps : int
        The sweeps that were asked for: more than ``num_sweeps`` after Ctrl-C, or in a checkpoint.
    forest : Forest
    """

    def __init__(self, run: Run, tallies: Tallies | None = None) -> None:
        self._run = run
        self._views = [ChainView(run.layout, chain, tallies) for chain in run.chains]
        self.corpus, self.model_name = run.corpus, run.model_name
        self.num_topics, self.num_chains = int(run.layout.num_topics), len(run.chains)
        self.num_sweeps, self.planned_sweeps = run.num_sweeps, run.planned_sweeps
        self.forest: Forest = run.layout.structure.forest

    @cached_property
    def trace(self) -> "xarray.Dataset":
        """What was recorded, over (chain, draw), where ``draw`` is the sweep's number.

        It holds ``log_joint``, the sampled parameters, the monitors' values, and what was kept.
        """
        about = {"model": self.model_name, "num_tokens": self.corpus.num_tokens}
        return self._run.history.dataset(about)

    @property
    def assignments(self) -> NDArray[np.int32]:
        """The (chain, token) topics of the last sweep."""
        return np.array([chain.topics for chain in self._run.chains], np.int32)

    @property
    def log_joint(self) -> Floats:
        """The (chain,) collapsed log p(words, topics, paths, responses) at the last sweep."""
        return np.array([view.log_joint for view in self._views])

    @property
    def best_chain(self) -> int:
        """The chain of highest log joint."""
        return 0 if self.num_chains == 1 else int(np.argmax(self.log_joint))

    def parameters(self, chain: int | None = None) -> dict[str, Floats]:
        """Return the priors' values by name, fixed or as last sampled. α is per topic."""
        view = chain_view(self, chain)
        values = {**view.structure.fixed, **view.chain.values}
        return {name: np.array(value) for name, value in values.items()}

    def topic_word(self, lang: str, chain: int | None = None) -> Floats:
        """Return the (topic, word) probabilities over ``corpus.vocabulary[lang]``, with priors."""
        view = chain_view(self, chain)
        return view.word_probabilities(view.words_of(language_position(self, lang))).T

    def doc_topic(self, chain: int | None = None, *, smooth: bool = False) -> Floats:
        """Return each document's own (document, topic) shares, with α only if ``smooth``.

        An empty document gets the prior mean.
        """
        view = chain_view(self, chain)
        counts, own = np.zeros((len(self.corpus), self.num_topics)), view.tallies.documents
        counts[view.schedule.documents[own.rows], own.topics] = own.counts
        return unseen.shares_from(
            counts, view.structure.document_alpha(view.chain.values), smooth=smooth
        )

    def top_words(self, n: int = 10, chain: int | None = None) -> pd.DataFrame:
        """Return lists of the ``n`` likeliest words: a row per topic, a column per language."""
        view, n = chain_view(self, chain), whole_number("n", n, 1)
        columns = {
            lang: [[words[word] for word in row] for row in view.top_words(position, n)]
            for position, (lang, words) in enumerate(self.corpus.vocabulary.items())
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(self.num_topics, name="topic"))

    def conditionals(self, tokens: ArrayLike | None = None, chain: int | None = None) -> Floats:
        """Return the (token, topic) distribution that each token would be redrawn from.

        ``tokens`` are rows of ``corpus.tokens()``, as numbers or as a mask; by default all.
        """
        return chain_view(self, chain).conditionals(self._token_numbers(tokens))

    def levels(self, tokens: ArrayLike | None = None, chain: int | None = None) -> Levels:
        """Return the document, word and response factors of `conditionals`."""
        return chain_view(self, chain).levels(self._token_numbers(tokens))

    def transform(
        self,
        documents: Documents | Corpus,
        *,
        chain: int | None = None,
        num_sweeps: int = 100,
        linked: bool = False,
        smooth: bool = False,
        seed: int = 0,
    ) -> Floats:
        """Infer the (document, topic) shares of unseen documents, with the topics fixed.

        Shares are averaged over the last four fifths of the sweeps, and hold α only if ``smooth``.
        A row depends on no other, unless ``linked`` infers each link group jointly. Unknown words
        are skipped (``corpus.encode(documents).unknown_counts`` counts them), and a document
        without a known word gets the prior mean. Responses and soft links are not used.
        """
        view, pieces = chain_view(self, chain), Unseen.of(self._encode(documents), linked=linked)
        return unseen.infer_shares(view, pieces, num_sweeps=num_sweeps, seed=seed, smooth=smooth)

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
        """
        scorer = unseen.crosslingual_scores if crosslingual else unseen.completion_scores
        view, encoded = chain_view(self, chain), self.corpus.encode(documents)
        if encoded.num_tokens == 0:
            raise CrosstopicError(
                "the documents have no word that the fit knows, so nothing to score"
            )
        scores, sizes = scorer(view, encoded, num_sweeps=num_sweeps, seed=seed)
        return float(scores.sum() / sizes.sum())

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
        """Predict responses on their own scale, averaged over all chains unless one is named.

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
        response = prediction.response_of(self._run.layout.structure)
        tail = None if interval is None else prediction.tail_probability(interval)
        pieces = Unseen.of(self._encode(documents))
        tokens = pieces.tokens
        by_chain = []
        for view in self._views if chain is None else [chain_view(self, chain)]:
            topics = prediction.with_senses_spread(view) if spread_senses else view
            shares = unseen.infer_shares(
                topics, pieces, num_sweeps=num_sweeps, seed=seed, smooth=False
            )
            mean, spread = response.predictive_moments(view.tallies, view.parameters, shares)
            for language in np.unique(tokens.document_languages) if center else ():
                rows = tokens.document_languages == language
                mean[rows] -= mean[rows].mean()
            by_chain.append((mean, spread + view.parameters["sigma2"]))
        means, variances = (np.array(each) for each in zip(*by_chain, strict=True))
        if tail is None:
            return response.on_own_scale(means.mean(axis=0))
        lower, upper = (
            prediction.mixture_quantile(means, variances, at) for at in (tail, 1 - tail)
        )
        columns = {"prediction": means.mean(axis=0), "lower": lower, "upper": upper}
        return pd.DataFrame(
            {name: response.on_own_scale(values) for name, values in columns.items()}
        )

    def coefficients(
        self, n: int = 10, chain: int | None = None, *, interval: float = 0.9
    ) -> pd.DataFrame:
        """List the topics by η, highest first, with their ``n`` top words in each language.

        ``eta`` is on the responses' own scale: the prediction for a document of that topic alone.
        ``sd``, ``lower`` and ``upper`` give its posterior uncertainty given the chain's topics.
        """
        view, tail = chain_view(self, chain), prediction.tail_probability(interval)
        response = prediction.response_of(view.structure)
        eta, variance = response.predictive_moments(
            view.tallies, view.parameters, np.eye(self.num_topics)
        )
        eta, sd = response.on_own_scale(eta), response.deviation * np.sqrt(variance)
        reach = -special.ndtri(tail) * sd
        table = pd.DataFrame({"eta": eta, "sd": sd, "lower": eta - reach, "upper": eta + reach})
        table = pd.concat([table.rename_axis("topic"), self.top_words(n, chain)], axis=1)
        return table.iloc[np.argsort(-eta, kind="stable")]

    def resume(
        self,
        num_sweeps: int,
        *,
        monitors: Iterable[Monitor] = (),
        workers: int | None = None,
        checkpoint: StrPath | None = None,
        checkpoint_every: int = 100,
        progress: bool | None = None,
        executor: Executor | None = None,
    ) -> "Fit":
        """Return a new fit with ``num_sweeps`` more, equal to an unbroken run token for token."""
        options = Options(
            monitors=monitors,
            workers=workers,
            checkpoint=checkpoint,
            checkpoint_every=checkpoint_every,
            progress=progress,
            executor=executor,
        )
        planned = self.num_sweeps + whole_number("num_sweeps", num_sweeps, 0)
        run = replace(self._run, planned_sweeps=planned)
        with deferred_interrupt() as stop:
            return Fit(drive(run, options, runner_for(run, options, stop, self.num_chains), Fit))

    def save(self, path: StrPath) -> None:
        """Write the whole fit to one file. A file already there is replaced only on success."""
        write_run(self._run, path)

    def summary(self) -> str:
        """Describe the model, the corpus, the priors and the chains in a few lines."""
        rows = summary_rows(self._run, self.log_joint)
        width = max(map(len, rows))
        return "\n".join(f"{label:<{width}}  {line}" for label, line in rows.items())

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        rows = pd.Series(summary_rows(self._run, self.log_joint)).to_frame()
        topics = self.top_words(8).map(" ".join)
        plain = {"border": 0, "classes": "tex2jax_ignore mathjax_ignore"}  # $x$ stays a word
        with pd.option_context("display.max_colwidth", None):
            tables = rows.to_html(header=False, **plain), topics.to_html(max_rows=30, **plain)
        cell = '<td dir="auto" style="text-align: start; word-break: keep-all">'
        return "".join(tables).replace("<td>", cell)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self._run,)

    def _encode(self, documents: Documents | Corpus) -> Corpus:
        encoded = self.corpus.encode(documents)
        unseen.warn_of_unknown_words(encoded)
        return encoded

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
    return Fit(read_run(path, tokenizer, stem))


def run_of(result: Fit) -> Run:
    """Return the state behind a fit, for the project's own layers."""
    if not isinstance(result, Fit):
        raise CrosstopicError(f"a Fit from fit or load is needed, not a {type(result).__name__}")
    return result._run


def chain_view(result: Fit, chain: int | None = None) -> ChainView:
    """Return the reader of one chain, by default the best, for the project's own layers."""
    size = len(run_of(result).chains)
    if chain is not None and whole_number("chain", chain, 0) >= size:
        raise CrosstopicError(f"there is no chain {chain}: the chains are 0 to {size - 1}")
    return result._views[result.best_chain if chain is None else chain]


def language_position(result: Fit, lang: str) -> int:
    """Return a language's position in a fit, or an error that lists the known ones."""
    languages, code = result.corpus.languages, normalize_language(lang)
    if code not in languages:
        raise CrosstopicError(f"the fit has no language {lang!r}; it has {', '.join(languages)}")
    return languages.index(code)
