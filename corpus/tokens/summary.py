"""The record of how a corpus was preprocessed, and that record as a table and in words."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.corpus.options import TextOptions
from crosstopic.corpus.text.pipeline import Pipeline
from crosstopic.corpus.text.vocabulary import Vocabulary

_REMOVED = {
    "tags": "tag",
    "entities": "entity",
    "addresses": "address",
    "mentions": "mention",
    "line-end hyphens": "line-end hyphen",
}
_STEMMING = {
    "none": "not stemmed",
    "snowball": "Snowball stems",
    "dictionary": "dictionary forms",
    "custom": "own stem function",
}
_WORDS_SHOWN = 5


def record_of(options: TextOptions, pipeline: Pipeline, removed: Counter[str]) -> dict[str, Any]:
    """Return the options that had an effect, and what cleaning removed, as JSON data."""
    bounds = {"min_df": options.min_df, "max_df": options.max_df}
    record = {name: np.asarray(value).item() for name, value in bounds.items()}
    if pipeline.splitting == "given":
        return record
    stop_words = "default" if options.has_default_list else "custom"
    return record | {
        "stop_words": stop_words if options.stop_words else "none",
        "extra_stop_words": options.extra_stop_words,
        "phrases": options.phrases,
        "removed": dict(sorted((+removed).items())),
    }


def checked_record(record: Any) -> dict[str, Any]:
    """Return a stored record, or raise one of Python's own errors if it is damaged."""
    counts = record.get("removed", {}).values()
    lists = (record.get("extra_stop_words", []), record.get("phrases", False))
    if not all(isinstance(count, int) for count in counts) or not all(
        isinstance(words, list | bool) for words in lists
    ):
        raise ValueError("the record of its options is malformed")
    return dict(record)


def removed_table(vocabularies: Mapping[str, Vocabulary]) -> pd.DataFrame:
    """Return the counts of what cleaning removed, by language and kind."""
    rows = [
        [each.record.get("removed", {}).get(kind, 0) for kind in _REMOVED]
        for each in vocabularies.values()
    ]
    return pd.DataFrame(rows, pd.Index(list(vocabularies), name="lang"), list(_REMOVED))


def describe_removed(removed: Mapping[str, int]) -> str:
    """Return counts in words, as "2 tags, 1 address"."""
    return ", ".join(
        f"{removed[kind]:,} {singular if removed[kind] == 1 else kind}"
        for kind, singular in _REMOVED.items()
        if removed.get(kind)
    )


def describe_preprocessing(vocabularies: Mapping[str, Vocabulary]) -> dict[str, str]:
    """Return labelled lines about the options, and about what was removed if anything was."""
    steps = {lang: _steps(vocabulary) for lang, vocabulary in vocabularies.items()}
    first, *others = steps.values()
    shared = [step for step in first if all(step in other for other in others)]
    languages_by_steps = defaultdict(list)
    for lang, own in steps.items():
        languages_by_steps[", ".join(step for step in own if step not in shared)].append(lang)
    parts = [f"{', '.join(langs)}: {own}" for own, langs in languages_by_steps.items() if own]
    lines = {"preprocessing": "; ".join(filter(None, [", ".join(shared), *parts]))}
    removed: Counter[str] = Counter()
    for vocabulary in vocabularies.values():
        removed.update(vocabulary.record.get("removed", {}))
    return lines | ({"removed": describe_removed(removed)} if removed else {})


def _steps(vocabulary: Vocabulary) -> list[str]:
    pipeline, record = vocabulary.pipeline, vocabulary.record
    limits = [f"{name} {record[name]}" for name in ("min_df", "max_df") if name in record]
    if pipeline.splitting == "given":
        return ["tokens as given", *limits]
    steps = [f"markup {pipeline.markup}"]
    if pipeline.splitting == "custom":
        steps.append("own tokenizer")
    elif not pipeline.splits_at_spaces:
        steps.append("segmented")
    if not pipeline.stop_words:
        steps.append("no stop words")
    elif record.get("stop_words") == "default":
        steps.append("default stop words")
    else:
        steps.append(f"{len(pipeline.stop_words):,} stop words")
    if extra := record.get("extra_stop_words"):
        more = f" and {len(extra) - _WORDS_SHOWN:,} more" if len(extra) > _WORDS_SHOWN else ""
        steps.append(f"extra stop words ({' '.join(map(str, extra[:_WORDS_SHOWN]))}{more})")
    if phrases := record.get("phrases"):
        steps.append(
            f"phrases {'found' if phrases is True else 'given'} ({len(pipeline.phrases):,})"
        )
    return [*steps, _STEMMING[pipeline.stemming], *limits]
