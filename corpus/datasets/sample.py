"""A small synthetic corpus and lexicon in six languages, for examples and tests."""

import csv
from collections.abc import Iterable
from importlib import resources

import numpy as np
import pandas as pd

from crosstopic.corpus.documents.frame import as_documents
from crosstopic.corpus.languages import PAPER_LANGUAGES, choose_languages
from crosstopic.corpus.lexicons.lexicon import Lexicon

_Concept = dict[str, str]

_NUM_GROUPS = 160
# Ten links in turn, so that every theme has the same share of each split.
_SPLITS = ("train", "test", "train", "reference", "train") * 2
_MISSING_SHARE = 0.1


def sample_documents(languages: Iterable[str] = PAPER_LANGUAGES, *, seed: int = 0) -> pd.DataFrame:
    """Return a small **synthetic** corpus: random words from translated lists, not real text.

    There are 160 linked groups on eight themes. A group's documents share a mix of themes and a
    rating, but each draws its own words. Every group has an English document, and each other
    language misses about a tenth of them.

    Parameters
    ----------
    languages
        Any of ``en``, ``ar``, ``de``, ``es``, ``ru`` and ``zh``. A language's documents do not
        depend on which others are chosen.
    seed
        Another seed gives other documents.

    Returns
    -------
    DataFrame
        ``id``, ``lang``, ``text``, ``link``, ``label`` (the main theme), ``response`` (a rating
        from 1 to 5, which the words of praise and blame follow) and ``split`` (``train``,
        ``reference`` or ``test``, by link).
    """
    chosen = choose_languages(languages, "the sample")
    lists = _word_lists()
    themes = [name for name in lists if name not in ("praise", "blame", "function")]

    rng = np.random.default_rng([seed, 0])
    main_themes = np.arange(_NUM_GROUPS) % len(themes)
    mixes = 0.45 * rng.dirichlet(np.full(len(themes), 0.2), _NUM_GROUPS)
    mixes[np.arange(_NUM_GROUPS), main_themes] += 0.55
    liking = rng.beta(0.8, 0.8, _NUM_GROUPS)
    ratings = np.clip(1 + 4 * liking + rng.normal(0, 0.25, _NUM_GROUPS), 1, 5).round(1)

    rows = []
    for lang in chosen:
        rng = np.random.default_rng([seed, 1 + PAPER_LANGUAGES.index(lang)])
        for group in range(_NUM_GROUPS):
            if lang != "en" and rng.random() < _MISSING_SHARE:
                continue
            shares = dict(zip(themes, 0.7 * mixes[group], strict=True))
            shares |= {"praise": 0.18 * liking[group], "blame": 0.18 * (1 - liking[group])}
            shares["function"] = 0.12
            rows.append(
                {
                    "id": f"synthetic-{lang}-{group:03d}",
                    "lang": lang,
                    "text": _write(_draw_words(shares, lists, lang, rng), lang),
                    "link": f"synthetic-{group:03d}",
                    "label": themes[main_themes[group]],
                    "response": ratings[group],
                    "split": _SPLITS[group // len(themes) % len(_SPLITS)],
                }
            )
    return as_documents(rows)


def sample_lexicon(*, ontology: bool = False) -> Lexicon:
    """Return the word lists behind `sample_documents` as a lexicon in its six languages.

    Parameters
    ----------
    ontology
        Whether to put each concept under a parent without words of its own: one for each
        theme, one for praise and one for blame.
    """
    lists = [concepts for name, concepts in _word_lists().items() if name != "function"]
    concepts = [{lang: [word] for lang, word in row.items()} for rows in lists for row in rows]
    if not ontology:
        return Lexicon.from_concepts(concepts)
    parents = [[len(concepts) + theme] for theme, rows in enumerate(lists) for _ in rows]
    return Lexicon.from_concepts(
        concepts + [{} for _ in lists], parents=parents + [[] for _ in lists]
    )


def _word_lists() -> dict[str, list[_Concept]]:
    table = resources.files("crosstopic.corpus.datasets") / "data" / "sample_words.tsv"
    lists: dict[str, list[_Concept]] = {}
    for row in csv.DictReader(table.read_text(encoding="utf-8").splitlines(), delimiter="\t"):
        lists.setdefault(row.pop("theme"), []).append(row)
    return lists


def _draw_words(
    shares: dict[str, float], lists: dict[str, list[_Concept]], lang: str, rng: np.random.Generator
) -> list[str]:
    words = [concept[lang] for name in shares for concept in lists[name]]
    weights = []
    for name, share in shares.items():
        by_rank = 1 / (3 + np.arange(len(lists[name])))  # As in real text, a few words lead.
        weights.append(share * by_rank / by_rank.sum())
    draws = rng.choice(len(words), rng.integers(40, 80), p=np.concatenate(weights))
    return [words[draw] for draw in draws]


def _write(words: list[str], lang: str) -> str:
    sentences = [words[start : start + 8] for start in range(0, len(words), 8)]
    if lang == "zh":
        # Without the list commas, random neighbours would run together into other words.
        return "".join("、".join(sentence) + "。" for sentence in sentences)
    lines = (" ".join(sentence) for sentence in sentences)
    return " ".join(f"{line[0].upper()}{line[1:]}." for line in lines)
