"""Ready-made corpora in the six languages of the paper: a synthetic sample, and XQuAD."""

import csv
import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd

from crosstopic.corpus.documents.frame import as_documents
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.lexicons.lexicon import Lexicon
from crosstopic.corpus.outputs import BusyError, replacing

PAPER_LANGUAGES = ("en", "ar", "de", "es", "ru", "zh")

_Concept = dict[str, str]
_NUM_GROUPS = 160
# Ten links in turn, so that every theme has the same share of each split.
_SPLITS = ("train", "test", "train", "reference", "train") * 2
_MISSING_SHARE = 0.1

_COMMIT = "7d30520c717524000f0d9d2f9c10a069acd9d285"
_URL = f"https://raw.githubusercontent.com/google-deepmind/xquad/{_COMMIT}"
_SHA256 = {
    "ar": "abdabd7afed5c635d99cca0f3f0d0c9d9ed0bc77451e963c2e4e0638c29e486d",
    "de": "990b5d746746ed65ed4702ea5f35f99ffa4e2f1c390c07d003642acd937916f9",
    "en": "e4c57d1c9143aaa1c5d265ba5987a65f4e69528d2a98f29d6e75019b10344f29",
    "es": "dcbae93ec3a9f4b9e78fd834a171d6f96c1a875e10e15b7530b7e4ef4971e37e",
    "ru": "208d5b1aa154c52b1b5c5eda16281e455e8fd198cdb9af3f469f0d6037d973bf",
    "zh": "691d0b3359bc6b8faa8de931dfdfe21d50a65861ae348e32a0d1a0190b0c8835",
}
_MAX_BYTES = 4 * 2**20  # Twice the largest file.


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
    chosen = _chosen_languages(languages, "the sample")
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
        return Lexicon(concepts)
    parents = [[len(concepts) + theme] for theme, rows in enumerate(lists) for _ in rows]
    return Lexicon(concepts + [{} for _ in lists], parents=parents + [[] for _ in lists])


def load_xquad(
    languages: Iterable[str] = PAPER_LANGUAGES,
    *,
    cache: StrPath | None = None,
    url: str = _URL,
    timeout: float = 10.0,
) -> pd.DataFrame:
    """Return XQuAD's 240 Wikipedia paragraphs and their professional translations.

    Each language's file (under 2 MB) is downloaded once, from a pinned commit, and its SHA-256
    is checked on every use. XQuAD is by Artetxe, Ruder and Yogatama (2020), under CC BY-SA 4.0.

    Parameters
    ----------
    languages
        Any of ``en``, ``ar``, ``de``, ``es``, ``ru`` and ``zh``.
    cache
        The folder for the files. By default, ``crosstopic/xquad`` in ``$XDG_CACHE_HOME`` or
        ``~/.cache``.
    url
        The address of a folder that holds the ``xquad.<lang>.json`` files, for a mirror.
    timeout
        Seconds to wait for a silent server. One file may take thirty times as long in all.

    Returns
    -------
    DataFrame
        ``id``, ``lang``, ``text``, ``link`` and ``label`` (the article's title).
    """
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "crosstopic", "xquad")
    folder = (default if cache is None else Path(cache)).expanduser()
    rows = []
    for lang in _chosen_languages(languages, "XQuAD"):
        for article in json.loads(_fetch(lang, folder, url, timeout))["data"]:
            for number, paragraph in enumerate(article["paragraphs"]):
                key = f"{article['title']}#{number}"
                text = paragraph["context"].replace("\ufeff", "").strip()
                rows.append(
                    {"id": key, "lang": lang, "text": text, "link": key, "label": article["title"]}
                )
    return as_documents(rows)


def _chosen_languages(languages: Iterable[str], source: str) -> list[str]:
    """Return a user's choice from a source of text that has the paper's languages."""
    codes = [languages] if isinstance(languages, str) else languages
    chosen = list(dict.fromkeys(map(normalize_language, codes)))
    if not chosen or not set(chosen) <= set(PAPER_LANGUAGES):
        raise CrosstopicError(f"{source} comes in {', '.join(PAPER_LANGUAGES)}; got {chosen}")
    return chosen


def _word_lists() -> dict[str, list[_Concept]]:
    table = resources.files("crosstopic.corpus") / "data" / "sample_words.tsv"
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


def _fetch(lang: str, folder: Path, url: str, timeout: float) -> bytes:
    path = folder / f"xquad.{lang}.json"
    try:
        if path.is_file() and _is_intact(data := path.read_bytes(), lang):
            return data
        folder.mkdir(parents=True, exist_ok=True)
        source = f"{url.rstrip('/')}/{path.name}"
        data = _download(source, timeout, folder)
        if not _is_intact(data, lang):
            raise CrosstopicError(f"{source} is not the published file: its checksum differs")
        with suppress(BusyError), replacing(path) as file:  # or another process keeps it
            file.write(data)
    except OSError as error:
        raise CrosstopicError(
            f"cannot keep XQuAD in {folder}: {error.strerror or error}; choose another with cache="
        ) from error
    return data


def _is_intact(data: bytes, lang: str) -> bool:
    return hashlib.sha256(data).hexdigest() == _SHA256[lang]


def _download(source: str, timeout: float, folder: Path) -> bytes:
    """Fetch a file within a limit on its size and on the whole time, which Pooch does not set."""
    import http.client
    import urllib.request

    data, deadline = bytearray(), time.monotonic() + 30 * timeout
    try:
        with urllib.request.urlopen(source, timeout=timeout) as response:
            while len(data) <= _MAX_BYTES and (chunk := response.read1(2**16)):
                data += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = " ".join(str(getattr(error, "reason", error)).split())
        raise CrosstopicError(
            f"cannot download {source}: {cause}; try again, or put that file in {folder}"
        ) from error
    return bytes(data)
