"""A scikit-learn estimator over `fit`."""

import copy
import dataclasses
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import (
    LeakageWarning,
    TextOptions,
    as_pandas,
    by_kind,
    overlap,
    takes,
    warn,
)
from crosstopic.inference.adapters import estimator_inputs as inputs
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.fits import fit
from crosstopic.inference.options import Options
from crosstopic.inference.results.fit import Fit, fit_state, pooled_estimate
from crosstopic.inference.results.unseen import completion_scores
from crosstopic.inference.structure import Model
from crosstopic.models.internal import catalogue, document_lengths, label_keys

_CORPUS_DEFAULTS = {each.name: each.default for each in dataclasses.fields(TextOptions)}
_FIT_DEFAULTS = {each.name: each.default for each in dataclasses.fields(Options)}
_NEEDS = {
    "response": "a model of responses needs y to hold one number for each document, or NaN",
    "label": "a model of labels needs y to hold one class for each document, or None if unlabelled",
}
_UNAVAILABLE = {
    "predict": "this model has no response or label to predict; use one such as MLSLDA",
    "predict_proba": "this model has no classes; use MLSLDA with target='label'",
}
_UNKNOWN = "unknown"  # the target of a program of your own, until it is fitted


class _UnavailableError(CrosstopicError, AttributeError):
    """The model lacks a method, as `hasattr` needs to be told."""


@takes(TextOptions, Options)
class TopicModel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Any model as a scikit-learn transformer and, if supervised, as a regressor or a classifier.

    ``X`` is documents or a `Corpus`, or in one language: strings, lists of tokens, or a
    (document, word) matrix of counts. A zoo model's fields are the parameters ``model__<field>``.

    The options are those of `Corpus` and of `fit`. A corpus or a matrix is past the first, and
    refuses any but the defaults. ``seed`` also decides `transform`, `predict` and `score`.

    Parameters
    ----------
    model
        A model of the zoo, or any function of a corpus that is made of the same blocks.
    lang
        The language of input that names none. Without it, text is split but not stemmed.

    Other Parameters
    ----------------
    {options}

    Attributes
    ----------
    result_ : Fit
        For top words, analysis and saving.
    n_features_in_, feature_names_in_
        The number of columns of a matrix or a DataFrame ``X``, and a DataFrame's names for them.
    classes_ : (class,) array
        The labels, for a model of labels.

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
        progress: bool | None = False,
        **options: Any,
    ) -> None:
        by_kind(dict.fromkeys(options), TextOptions, Options)  # scikit-learn checks values later
        self.__dict__.update(_CORPUS_DEFAULTS | _FIT_DEFAULTS | options)
        self.model, self.lang, self.progress = model, lang, progress

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the model. ``y`` replaces the column that a supervised model learns from."""
        options = self.get_params(deep=False)
        model, lang = options.pop("model"), options.pop("lang")
        pipeline = {name: options.pop(name) for name in _CORPUS_DEFAULTS}
        changed = {
            name: value
            for name, value in pipeline.items()
            if not _is(value, _CORPUS_DEFAULTS[name])
        }
        X = as_pandas(X)  # once, since a stream may be read only once
        data, target = inputs.read(X, lang), _declared_target(model)
        wanted = [] if target is None else list(_NEEDS) if target == _UNKNOWN else [target]
        columns = inputs.target_columns(y, wanted)
        if y is not None and target in _NEEDS and target not in columns:
            raise CrosstopicError(_NEEDS[target])
        try:
            result = fit(model, inputs.training_corpus(data, columns, changed), **options)
        except CrosstopicError as error:
            for name in _NEEDS if y is not None and target == _UNKNOWN else ():
                if name not in columns:
                    error.add_note(f"y was not used as a {name}: {_NEEDS[name]}")
            raise
        if y is not None and (learned := _fitted_target(result)) and learned not in columns:
            raise CrosstopicError(_NEEDS[learned])
        self.result_ = result
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        self.__dict__.update(inputs.features(X, data))
        return self

    def transform(self, X: Any) -> Floats:
        """Return the (document, topic) shares, as `Fit.transform` infers them."""
        documents = self._unseen(X)
        return self.result_.transform(documents, seed=self.seed)

    @available_if(lambda self: self._target() is not None)  # type: ignore[untyped-decorator]
    def predict(self, X: Any) -> NDArray[Any]:
        """Return the (document,) responses, on their own scale, or labels of a supervised model."""
        documents = self._unseen(X)
        return np.asarray(self.result_.predict(documents, seed=self.seed))

    @available_if(lambda self: self._target() in ("label", _UNKNOWN))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return the (document, class) probabilities of a model of labels, as in ``classes_``."""
        documents = self._unseen(X)
        return np.array(self.result_.predict_proba(documents, seed=self.seed))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the held-out log-likelihood per token or, for a supervised model, R² or accuracy.

        Those two are over the documents with a value in ``y``, or else in their own column.
        The log-likelihood leaves out documents that were trained on. If all were, it is the
        training score that scikit-learn expects, with a warning.
        """
        documents = self._unseen(X)
        if (target := _fitted_target(self.result_)) is None:
            return _log_likelihood(self.result_, documents, self.seed)
        encoded = self.result_.corpus.encode(documents)
        if y is None:
            y = label_keys(encoded) if target == "label" else encoded.responses
        truth = inputs.target_columns(y, [target]).get(target)
        given = np.zeros(0, bool) if truth is None else pd.notna(inputs.keys(truth))
        if truth is None or len(given) != len(encoded) or not given.any():
            raise CrosstopicError(_NEEDS[target])
        predicted = self.predict(X)[given]
        if target == "label":
            return float(np.mean(inputs.keys(truth[given]) == inputs.keys(predicted)))
        return float(r2_score(truth[given], predicted))

    @property
    def classes_(self) -> NDArray[Any]:
        """The (class,) labels of a model of labels."""
        check_is_fitted(self, "result_")
        if (labels := fit_state(self.result_).structure.labels) is None:
            raise _UnavailableError(_UNAVAILABLE["predict_proba"])
        return np.asarray(labels.classes(self.result_.corpus))

    @property
    def components_(self) -> Floats:
        """The (topic, word) probabilities, with the languages' vocabularies end to end."""
        check_is_fitted(self, "result_")
        return np.hstack([self.result_.topic_word(lang) for lang in self.result_.corpus.languages])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return ``topic0``, ``topic1`` and so on."""
        check_is_fitted(self, "result_")
        inputs.check_feature_names(input_features, vars(self))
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
        # As for MultinomialNB, the score is poor on scikit-learn's data, which are no counts.
        if self._target() == "response":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        elif self._target() == "label":
            tags.estimator_type, tags.classifier_tags = (
                "classifier",
                ClassifierTags(poor_score=True),
            )
        return tags

    if not TYPE_CHECKING:  # where it would make every name an attribute

        def __getattr__(self, name: str) -> Any:
            if name in _UNAVAILABLE:
                raise _UnavailableError(_UNAVAILABLE[name])
            return object.__getattribute__(self, name)

    def _target(self) -> str | None:
        """Return the column that the model learns from, if any."""
        target = _declared_target(self.model)
        return (
            _fitted_target(self.result_)
            if target == _UNKNOWN and "result_" in vars(self)
            else target
        )

    def _unseen(self, X: Any) -> Any:
        check_is_fitted(self, "result_")
        return inputs.unseen_documents(X, self.lang, self.result_.corpus, type(self).__name__)


def _log_likelihood(result: Fit, documents: Any, seed: int) -> float:
    encoded = result.corpus.encode(documents)
    is_new = ~overlap(result.corpus, encoded).seen & (document_lengths(encoded) > 0)
    if is_new.any() or not encoded.num_tokens:
        return result.score(encoded, seed=seed)
    warn("all documents were trained on, so this is a training score", LeakageWarning)
    scores, sizes = completion_scores(pooled_estimate(result), encoded, num_sweeps=100, seed=seed)
    return float(scores.sum() / sizes.sum())


def _fields(model: Any) -> list[str]:
    if isinstance(model, type) or not dataclasses.is_dataclass(model):
        return []
    return [field.name for field in dataclasses.fields(model) if field.init]


def _is_frozen(model: Any) -> bool:
    return bool(_fields(model)) and model.__dataclass_params__.frozen


def _is(value: Any, default: Any) -> bool:
    """Tell 1, a count, from 1.0, a share."""
    return type(value) is type(default) and bool(value == default)


def _declared_target(model: Any) -> str | None:
    if isinstance(model, tuple(catalogue.ZOO.values())):
        return getattr(model, "target", None)
    return _UNKNOWN


def _fitted_target(result: Fit) -> str | None:
    target = fit_state(result).structure.target
    return None if target is None else target.column
