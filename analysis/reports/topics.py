"""What a report shows of each topic."""

from collections import defaultdict
from functools import partial
from typing import Any

import pandas as pd

from crosstopic.analysis.exploration.neighbours import ranked_documents
from crosstopic.analysis.exploration.related import related_topics
from crosstopic.analysis.measures.quality import topic_quality
from crosstopic.analysis.reports.covariates import effect_rows
from crosstopic.analysis.reports.measures import Measures
from crosstopic.analysis.reports.search import FEWEST_DOCUMENTS, LEAST_PERCENT, search_index
from crosstopic.analysis.verdicts.sentences import topic_reason
from crosstopic.analysis.verdicts.topics import topic_marks
from crosstopic.inference.internal import topic_estimate

EXCERPT = 200
"""The most characters that a page quotes of a document."""

_PAIRS = 5

Grouped = dict[Any, list[dict[Any, Any]]]


def topic_context(found: Measures, top_pairs: pd.DataFrame | None, examples: int) -> dict[str, Any]:
    """Return the topics' figures, and the rows of each topic's details."""
    counts = topic_estimate(found.result, found.chain).language_topic_counts()
    shares = pd.DataFrame(counts.T, columns=list(found.result.corpus.languages))
    listing = None
    if examples:
        listing = found.notes.attempt("topics", "examples", partial(_examples, found, examples))
    effects, verdicts = effect_rows(found), _grouped(found.alignment, "topic", "target")
    for (row,) in verdicts.values():
        row["reason"] = topic_reason(row, found.source)
    estimate = topic_estimate(found.result, found.chain)
    return {
        "topics": _in_order(_figures(found, top_pairs)),
        "index": search_index(found.result.corpus, estimate, rare_words=examples > 0),
        "least_percent": LEAST_PERCENT,
        "fewest_documents": None if examples else FEWEST_DOCUMENTS,
        "language_shares": (shares / shares.sum()).fillna(0).to_dict("list"),
        "verdicts": verdicts,
        "examples": _grouped(listing, "topic", "lang"),
        "num_listed": 0 if listing is None else listing["document"].nunique(),
        "num_quoted": 0
        if listing is None
        else listing["document"][listing["text"] != ""].nunique(),
        "excerpt": EXCERPT,
        "effects": effects,
        "topic_effects": _grouped(effects, "topic"),
        "related": _related(found),
    }


def _in_order(topics: pd.DataFrame) -> pd.DataFrame:
    """Put the shared topics first, and else the largest."""
    topics = topics.sort_values("share", ascending=False, kind="stable")
    if "alignment" not in topics:
        return topics
    return topics.sort_values("alignment", key=lambda marks: marks != "shared", kind="stable")


def _related(found: Measures) -> pd.DataFrame:
    """Return the pairs with the most similar words, and any others that occur together most."""
    alike, together = (
        related_topics(found.result, _PAIRS, by=by, chain=found.chain)
        for by in ("similarity", "correlation")
    )
    return pd.concat([alike, together[together["correlation"] > 0]]).drop_duplicates()


def _figures(found: Measures, top_pairs: pd.DataFrame | None) -> pd.DataFrame:
    """Return a row per topic: its share of the tokens, and its means over all targets' pairs."""
    result = found.result
    counts = topic_estimate(result, found.chain).language_topic_counts().sum(axis=0)
    table = pd.DataFrame({"share": counts / counts.sum()})
    if top_pairs is not None:
        table = table.join(
            top_pairs.groupby("topic")[top_pairs.columns.intersection(["cvl", "cnpmi"])].mean()
        )
    table["npmi"] = topic_quality(result, chain=found.chain).groupby("topic")["npmi"].mean()
    if found.alignment is not None:
        table["alignment"] = topic_marks(found.alignment)
    own = found.posterior.matching[found.sweep_chain]
    if result.movement is not None:
        table["moved"] = pd.Series(result.movement, own)
    if result.num_chains > 1:
        table["stability"] = pd.Series(found.posterior.stability, own)
        table["recurring"] = pd.Series(found.posterior.recurring, own)
    return table


def _examples(found: Measures, size: int) -> pd.DataFrame:
    """Return each topic's best documents in each language, with any text's beginning."""
    corpus = found.result.corpus
    table = ranked_documents(
        topic_estimate(found.result, found.chain), corpus, size, by_language=True
    )
    own = corpus.documents.iloc[table["document"]].reindex(columns=["id", "lang", "text"])
    quoted = [_excerpt(text) for text in own["text"]]
    return table.assign(id=own["id"].to_numpy(), lang=own["lang"].to_numpy(), text=quoted)


def _excerpt(text: Any) -> str:
    if not isinstance(text, str):
        return ""
    line = " ".join(text.split())
    if len(line) <= EXCERPT:
        return line
    space = line.rfind(" ", EXCERPT // 2, EXCERPT)
    return line[: space if space > 0 else EXCERPT - 1] + "…"


def _grouped(table: pd.DataFrame | None, *keys: str) -> Grouped:
    groups: Grouped = defaultdict(list)
    if table is not None:
        for row in table.astype(object).where(table.notna(), None).to_dict("records"):
            groups[tuple(row[key] for key in keys) if keys[1:] else row[keys[0]]].append(row)
    return groups
