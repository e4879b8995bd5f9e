"""A scikit-learn estimator over `fit`."""

import copy
import dataclasses
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath
from crosstopic.inference.adapters import estimator_inputs as inputs
from crosstopic.inference.fitting import fit
from crosstopic.inference.results.fits import Fit, run_of
from crosstopic.inference.running.options import Monitor
from crosstopic.inference.structure.model import Floats
from crosstopic.inference.structure.tracing import Model

_CORPUS_DEFAULTS = {
    "min_df": 1,
    "max_df": 1.0,
    "stem": True,
    "stop_words": "default",
    "tokenizer": None,
    "extra_stop_words": (),
    "phrases": False,
    "markup": "auto",
}
_NOT_NUMBERS = "a supervised model needs y to hold one number for each document, or NaN if unrated"


class TopicModel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Any model as a scikit-learn transformer and, if it has a response, as a regressor.

    ``X`` is documents or a `Corpus`, or in one language: strings, lists of tokens, or a
    (document, word) matrix of counts. A zoo model's fields are the parameters ``model__<field>``.

    Parameters
    ----------
    model
        A model of the zoo, or any function of a corpus that is made of the same blocks.
    lang
        The language of input that names none. Without it, text is split but not stemmed.
    min_df, max_df, stem, stop_words, tokenizer, extra_stop_words, phrases, markup
        As in `Corpus`. A corpus or a matrix is past them, and refuses any but the defaults.
    num_sweeps, num_chains, seed, init, moves, sampler, workers, record_every, keep, monitors, \
checkpoint, checkpoint_every, progress, executor
        As in `fit`. ``seed`` also decides `transform`, `predict` and `score`.

    Attributes
    ----------
    result_ : Fit
        For top words, analysis and saving.
    n_features_in_ : int
        The number of columns, if ``X`` was a matrix.

    Examples
    --------
    >>> from crosstopic.corpus import sample_documents
    >>> from crosstopic.models import PLTM
    >>> documents = sample_documents(["en", "de"])
    >>> TopicModel(PLTM(8), num_sweeps=50).fit(documents).transform(documents[:3]).shape
    (3, 8)
    """

    def __init__(
        self,
        model: Model,
        *,
        lang: str | None = None,
        min_df: Any = 1,
        max_df: Any = 1.0,
        stem: Any = True,
        stop_words: Any = "default",
        tokenizer: Any = None,
        extra_stop_words: Any = (),
        phrases: Any = False,
        markup: Any = "auto",
        num_sweeps: int = 1000,
        num_chains: int = 4,
        seed: int = 0,
        init: str | Fit = "auto",
        moves: str | Iterable[str] | None = "auto",
        sampler: str = "collapsed",
        workers: int | None = None,
        record_every: int = 10,
        keep: Iterable[str] = (),
        monitors: Iterable[Monitor] = (),
        checkpoint: StrPath | None = None,
        checkpoint_every: int = 100,
        progress: bool | None = False,
        executor: Executor | None = None,
    ) -> None:
        self.model, self.lang = model, lang
        self.min_df, self.max_df = min_df, max_df
        self.stem, self.stop_words, self.tokenizer = stem, stop_words, tokenizer
        self.extra_stop_words, self.phrases, self.markup = extra_stop_words, phrases, markup
        self.num_sweeps, self.num_chains, self.seed, self.init = num_sweeps, num_chains, seed, init
        self.moves, self.sampler = moves, sampler
        self.record_every, self.keep, self.monitors = record_every, keep, monitors
        self.checkpoint, self.checkpoint_every = checkpoint, checkpoint_every
        self.workers, self.progress, self.executor = workers, progress, executor

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the model. ``y`` replaces the column ``response``, which most models ignore."""
        options = self.get_params(deep=False)
        model, lang = options.pop("model"), options.pop("lang")
        pipeline = {name: options.pop(name) for name in _CORPUS_DEFAULTS}
        changed = {
            name: value
            for name, value in pipeline.items()
            if not _is(value, _CORPUS_DEFAULTS[name])
        }
        data, responses = inputs.read(X, lang), inputs.as_responses(y)
        corpus = inputs.training_corpus(data, responses, changed)
        unusable = y is not None and responses is None
        try:
            result = fit(model, corpus, **options)
        except CrosstopicError as error:
            if unusable:
                error.add_note(f"y was not used: {_NOT_NUMBERS}")
            raise
        if unusable and _is_supervised(result):
            raise CrosstopicError(_NOT_NUMBERS)
        self.result_ = result
        self.__dict__.pop("n_features_in_", None)
        if isinstance(data, inputs.CountMatrix):
            self.n_features_in_ = data.matrix.shape[1]
        return self

    def transform(self, X: Any) -> Floats:
        """Return the (document, topic) shares, as `Fit.transform` infers them."""
        documents = self._unseen(X)
        return self.result_.transform(documents, seed=self.seed)

    def predict(self, X: Any) -> Floats:
        """Return the (document,) responses of a supervised model, on their own scale."""
        documents = self._unseen(X)
        return np.asarray(self.result_.predict(documents, seed=self.seed))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the held-out log-likelihood per token or, for a supervised model, R².

        R² is over the rated documents, by ``y`` or else by the column ``response``.
        """
        documents = self._unseen(X)
        if not _is_supervised(self.result_):
            return self.result_.score(documents, seed=self.seed)
        encoded = self.result_.corpus.encode(documents)
        truth = encoded.responses if y is None else inputs.as_responses(y)
        if truth is None or len(truth) != len(encoded) or np.isnan(truth).all():
            raise CrosstopicError(_NOT_NUMBERS)
        rated = ~np.isnan(truth)
        return float(r2_score(truth[rated], self.predict(X)[rated]))

    @property
    def components_(self) -> Floats:
        """The (topic, word) probabilities, with the languages' vocabularies end to end."""
        check_is_fitted(self, "result_")
        return np.hstack([self.result_.topic_word(lang) for lang in self.result_.corpus.languages])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return ``topic0``, ``topic1`` and so on."""
        check_is_fitted(self, "result_")
        return np.array([f"topic{topic}" for topic in range(self.result_.num_topics)], object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters and, if ``deep``, the model's fields."""
        params: dict[str, Any] = super().get_params(deep)
        fields = _fields(self.model) if deep else []
        return params | {f"model__{name}": getattr(self.model, name) for name in fields}

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A model is frozen, so ``model__<field>`` replaces it with a new one."""
        model = params.get("model", self.model)
        names = [name for name in _fields(model) if f"model__{name}" in params]
        if changes := {name: params.pop(f"model__{name}") for name in names}:
            params["model"] = dataclasses.replace(model, **changes)
        for name in params:
            if name.startswith("model__") and not hasattr(model, "set_params"):
                known = ", ".join(_fields(model)) or "none, as it is no dataclass"
                raise CrosstopicError(f"there is no {name}; the model's fields are {known}")
        super().set_params(**params)
        return self

    def __sklearn_clone__(self) -> Any:
        """Share what is large and never changes, or cannot be copied."""
        shared = ["init", "executor", *(["model"] if _is_frozen(self.model) else [])]
        light = copy.copy(self)
        light.__dict__.update(dict.fromkeys(shared))
        clone = BaseEstimator.__sklearn_clone__(light)
        clone.__dict__.update({name: getattr(self, name) for name in shared})
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.dict = True
        tags.input_tags.positive_only = True
        return tags

    def _unseen(self, X: Any) -> Any:
        check_is_fitted(self, "result_")
        return inputs.unseen_documents(X, self.lang, self.result_.corpus)


def _fields(model: Any) -> list[str]:
    if isinstance(model, type) or not dataclasses.is_dataclass(model):
        return []
    return [field.name for field in dataclasses.fields(model) if field.init]


def _is_frozen(model: Any) -> bool:
    return bool(_fields(model)) and model.__dataclass_params__.frozen


def _is(value: Any, default: Any) -> bool:
    """Tell 1, a count, from 1.0, a share."""
    return type(value) is type(default) and bool(value == default)


def _is_supervised(result: Fit) -> bool:
    return run_of(result).layout.structure.response is not None
