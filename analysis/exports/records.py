"""A fit, its topics, and new documents' topic shares, as plain records and lines of text."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from crosstopic.analysis.exports.text import as_json, csv_lines, own_columns
from crosstopic.analysis.measures.inputs import quiet_posterior, shown_estimate
from crosstopic.analysis.measures.word_pairs import topic_cvl
from crosstopic.analysis.verdicts.topics import own_marks
from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import UnknownWordsWarning, collected_warnings
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    fit_state,
    given_names,
    language_position,
    move_counts,
    warn_of_unknown_words,
)
from crosstopic.models.internal import document_lengths, main_languages

_CELLS_AT_ONCE = 2_000_000


def fit_record(result: Fit) -> dict[str, Any]:
    """Return the figures of a fit's summary."""
    return {
        "model": result.model_name,
        "num_topics": result.num_topics,
        "num_chains": result.num_chains,
        "num_sweeps": result.num_sweeps,
        "num_documents": len(result.corpus),
        "num_tokens": result.corpus.num_tokens,
        "num_words": {lang: len(words) for lang, words in result.corpus.vocabulary.items()},
        **result.corpus.preprocessing,
        "log_joint": result.log_joint,
        "best_chain": result.best_chain,
        "reference_chain": result.reference_chain,
        "parameters": result.parameters(),
        "sampler": fit_state(result).options.sampler,
        "moves": move_counts(fit_state(result)),
        **({} if result.movement is None else {"movement": result.movement}),
    }


def topic_records(
    result: Fit,
    languages: Sequence[str] | None = None,
    num_words: int = 10,
    chain: int | None = None,
    by: str = "probability",
) -> list[dict[str, Any]]:
    """Return each topic's share, its words and CVL by language, and any name, stability and η.

    In a fit of labels, a topic has the η of the class that it speaks most for.
    """
    estimate, known = shown_estimate(result, chain), result.corpus.languages
    shown = dict.fromkeys(known[language_position(result, lang)] for lang in languages or known)
    main = [lang for lang in shown if lang in main_languages(result.corpus)]
    sizes = estimate.language_topic_counts().sum(axis=0)
    supervised = bool(estimate.structure.response or estimate.structure.labels)
    words = result.top_words(num_words, chain, by=by)
    losses = {lang: topic_cvl(result, main[0], lang, chain) for lang in main[1:]}
    table = result.coefficients(1, chain) if supervised else words
    if estimate.structure.labels is not None:
        best = table.index.isin(table["eta"].groupby(level="topic").idxmax())
        table = table[best].reset_index("label")
    effects = table.iloc[:, : -len(known)]  # by position, since `sd` is also a language
    effects = effects.drop(columns="name", errors="ignore")
    about = _about_topics(result, chain)
    if (marks := own_marks(result, chain)) is not None:
        about = [own | {"alignment": mark} for own, mark in zip(about, marks, strict=True)]
    return [
        {
            "topic": topic,
            "share": sizes[topic] / sizes.sum(),
            **about[topic],
            **effects.loc[topic].to_dict(),
            "words": {lang: words.at[topic, lang] for lang in shown},
            "cvl": {lang: loss.get(topic) for lang, loss in losses.items()},
        }
        for topic in table.index
    ]


def label_columns(probabilities: pd.DataFrame) -> pd.DataFrame:
    """Turn the table of `Fit.predict_proba` into ``prediction``, and ``p_LABEL`` for each class."""
    table = probabilities.set_axis([f"p_{label}" for label in probabilities], axis=1)
    table.insert(0, "prediction", probabilities.columns[probabilities.to_numpy().argmax(axis=1)])
    return table


def _about_topics(result: Fit, chain: int | None) -> list[dict[str, Any]]:
    """Return each topic's name, if it has one, and its stability, if there are several chains."""
    about: list[dict[str, Any]] = [{} for _ in range(result.num_topics)]
    for topic, name in given_names(result, chain).items():
        about[topic]["name"] = name
    if result.num_chains > 1:
        posterior = quiet_posterior(result)
        own = posterior.matching[result.reference_chain if chain is None else chain]
        for topic, value, recurs in zip(own, posterior.stability, posterior.recurring, strict=True):
            about[topic].update(stability=float(value), recurring=bool(recurs))
    return about


def inferred_lines(
    result: Fit,
    documents: pd.DataFrame,
    encoded: Corpus,
    predictions: Any,
    suffix: str,
    **options: Any,
) -> Iterator[str]:
    """Return a row for each new document: as JSON or TSV if the suffix says so, and else as CSV.

    ``encoded`` holds the same documents. The options are those of `Fit.transform`.
    """
    frame = encoded.documents
    columns = {name: frame[name].tolist() for name in ("id", "lang", "link") if name in frame}
    columns["known_tokens"] = document_lengths(encoded).tolist()
    columns["unknown_tokens"] = encoded.unknown_counts.tolist()
    if isinstance(predictions, pd.DataFrame):
        columns |= predictions.to_dict("list")
    elif predictions is not None:
        columns["prediction"] = predictions.tolist()
    warn_of_unknown_words(encoded)
    names, size = given_names(result, options.get("chain")), result.num_topics
    topics = [f"topic_{k}_{names[k]}" if k in names else f"topic_{k}" for k in range(size)]
    if options.get("side_by_side"):
        topics = [f"chain_{n}_{topic}" for n in range(result.num_chains) for topic in topics]
    if suffix == ".json":
        topics = ["topics", "named_topics"] if names else ["topics"]
    own = own_columns(frame.drop(columns="link", errors="ignore"), [*columns, *topics, "empty"])
    last = {"empty": [length == 0 for length in columns["known_tokens"]]}
    last |= {name: column.tolist() for name, column in own.items()}
    header = [*columns, *topics, *last]
    parts = zip(*columns.values(), strict=True), zip(*last.values(), strict=True)
    rows = zip(*parts, _shares(result, documents, options), strict=True)
    if suffix == ".json":
        records = (
            [*before, *_json_shares(shares, names, size), *after] for before, after, shares in rows
        )
        return _json_list(dict(zip(header, row, strict=True)) for row in records)
    table = ([*before, *shares.tolist(), *after] for before, after, shares in rows)
    separator = "\t" if suffix == ".tsv" else ","
    return (csv_lines([row], separator) for row in itertools.chain([header], table))


def _json_shares(shares: Any, names: Mapping[int, str], num_topics: int) -> list[Any]:
    """Return the shares and, if some topics have names, theirs by name, summed over any chains."""
    named = {name: shares[topic::num_topics].sum() for topic, name in names.items()}
    return [shares, named] if names else [shares]


def _shares(result: Fit, documents: pd.DataFrame, options: dict[str, Any]) -> Iterator[Any]:
    """Infer the rows piece by piece, so that memory does not grow with documents times topics."""
    # Unless links tie them, no row depends on another.
    step = len(documents) if options.get("linked") else max(1, _CELLS_AT_ONCE // result.num_topics)

    def piece(start: int) -> Any:
        with collected_warnings(UnknownWordsWarning):  # said once, of them all
            return result.transform(documents.iloc[start : start + step], **options)

    first = piece(0)  # so that a wrong option is refused before anything is written
    rest = map(piece, range(step, len(documents), step))
    return itertools.chain(first, itertools.chain.from_iterable(rest))


def _json_list(records: Iterator[dict[str, Any]]) -> Iterator[str]:
    for number, record in enumerate(records):
        yield (",\n" if number else "[\n") + as_json(record, indent=None)
    yield "\n]\n"
