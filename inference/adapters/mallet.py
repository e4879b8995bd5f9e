"""`from_mallet`: a MALLET state file as a `Fit`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.corpus import Corpus, CrosstopicError, read_documents
from crosstopic.corpus.internal import StrPath, normalize_language, read_lines, warn
from crosstopic.inference.fits import from_assignments
from crosstopic.inference.results.fit import Fit, sweep_estimate
from crosstopic.models import LDA, PLTM
from crosstopic.models.internal import MAX_TOPICS, Indices, Prior, check_num_topics

MAX_EMPTY_TUPLES = 1_000_000
"""Empty tuples leave no line in a state, so a wrong number could otherwise stand for billions."""

_ALPHA_SUM, _BETA = 50.0, 0.01
_ROUNDED_AWAY = 2.5e-6  # the middle of what five decimals show as 0
# A word may hold spaces. ``train-topics`` has the document's source where PLTM has its language.
# A source other than NA is a file's name, which is likelier than a word to hold two numbers.
_POLYLINGUAL = re.compile(r"(\d{1,10}) (\d{1,5}) \d+ \d+ (.+) (\d{1,9})\s*", re.ASCII)
_MONOLINGUAL = re.compile(r"(\d{1,10}) ()(?:NA|.+) \d+ \d+ (.+) (\d{1,9})\s*", re.ASCII)
_HEADERS = {
    "#doc lang pos typeindex type topic": _POLYLINGUAL,
    "#doc source pos typeindex type topic": _MONOLINGUAL,
}


@dataclass
class _State:
    """The words and topics of each (tuple, language) that has any, and the priors if stated."""

    words: dict[tuple[int, int], list[str]] = field(default_factory=dict)
    topics: dict[tuple[int, int], list[int]] = field(default_factory=dict)
    alpha: list[float] = field(default_factory=list)
    betas: list[float] = field(default_factory=list)


def from_mallet(
    state: StrPath,
    languages: Sequence[str],
    *,
    keys: StrPath | None = None,
    inputs: Sequence[StrPath] | None = None,
    num_topics: int | None = None,
    alpha: Prior = None,
    beta: Prior | Mapping[str, Prior] = None,
    seed: int = 0,
) -> Fit:
    """Import a MALLET state as a fit of one chain, to analyse or to resume.

    The model is `PLTM`, or `LDA` if there is one language. Its words are MALLET's as they stand,
    so new documents must be tokenised as those were.

    Parameters
    ----------
    state
        The ``--output-state`` file of ``PolylingualTopicModel`` or of ``train-topics``.
    languages
        A code for each language, in the order of ``--language-inputs``.
    keys
        The same PLTM run's ``--output-topic-keys`` file, for K, α and β, which its state lacks.
    inputs
        The text files that MALLET imported, one for each language, for the documents' names,
        labels and text. Without them, a document's ``id`` is its tuple's number, like its ``link``.
    num_topics, alpha, beta
        These override the files. α is **per topic**, and not MALLET's sum. Where nothing gives
        them, K is one more than the highest topic, and MALLET's defaults hold: α = 50 / K and
        β = 0.01.
    seed
        Decides the draws of `Fit.resume`.
    """
    codes = _language_codes(languages)
    found = _read_state(state, len(codes))
    sizes = None
    if keys is not None:
        found.alpha, found.betas, sizes = _read_keys(keys, len(codes))
    highest = max(map(max, found.topics.values()))
    if num_topics is None:
        num_topics = len(found.alpha) or highest + 1
    check_num_topics(num_topics)
    if highest >= num_topics:
        raise CrosstopicError(f"{state}: uses topic {highest}, but there are {num_topics} topics")
    if alpha is None:
        alpha = _one_if_equal(found.alpha) if found.alpha else _ALPHA_SUM / num_topics
    if beta is None:
        beta = dict(zip(codes, found.betas, strict=True)) if found.betas else _BETA

    corpus = Corpus(_documents(found, codes, inputs))
    topics = np.concatenate([found.topics[place] for place in sorted(found.topics)])
    model = (PLTM if len(codes) > 1 else LDA)(num_topics, alpha=alpha, beta=beta)
    result = from_assignments(model, corpus, topics, seed=seed)
    if sizes is not None and not np.array_equal(
        sizes.T, sweep_estimate(result).language_topic_counts()[:, : len(sizes)]
    ):
        warn(
            f"{keys}: its topic sizes are not those of {state}, so it is from another run or "
            "sweep; its alpha and beta were used all the same"
        )
    return result


def _language_codes(languages: Sequence[str]) -> list[str]:
    given = languages.split(",") if isinstance(languages, str) else languages
    codes = [normalize_language(code) for code in given]
    if not codes or len(set(codes)) < len(codes):
        raise CrosstopicError("languages must name each language once, as ['en', 'de']")
    return codes


def _read_state(path: StrPath, num_languages: int) -> _State:
    lines = (each for each in read_lines(path, has_option=False) if each[1].strip())
    pattern = _HEADERS.get(" ".join(next(lines, (0, ""))[1].split()))
    if pattern is None:
        raise CrosstopicError(
            f"{path}: is not a MALLET state, which begins with {next(iter(_HEADERS))!r}"
        )
    state, spellings = _State(), dict[str, str]()
    for number, line in lines:
        if match := pattern.fullmatch(line):
            document, language, word, topic = match.groups()
            place = int(document), int(language or 0)
            state.words.setdefault(place, []).append(spellings.setdefault(word, word))
            state.topics.setdefault(place, []).append(int(topic))
        elif pattern is _MONOLINGUAL and line.startswith(("#alpha :", "#beta :")):
            values = [_prior(each, f"{path}, line {number}") for each in line.split()[2:]]
            (state.alpha if line.startswith("#alpha") else state.betas)[:] = values
        else:
            raise CrosstopicError(
                f"{path}, line {number}: {line!r:.60} is not a token's document, language, "
                "position, word number, word and topic"
            )
    _check_state(path, state, num_languages)
    return state


def _check_state(path: StrPath, state: _State, num_languages: int) -> None:
    if not state.words:
        raise CrosstopicError(f"{path}: has no tokens")
    tuples, languages = (set(each) for each in zip(*state.words, strict=True))
    if max(languages) + 1 != num_languages:
        raise CrosstopicError(
            f"{path}: the number of its languages is {max(languages) + 1}, not {num_languages}; "
            "name each, in the order in which MALLET was given them"
        )
    if max(tuples) + 1 - len(tuples) > MAX_EMPTY_TUPLES:
        raise CrosstopicError(
            f"{path}: document number {max(tuples)} leaves more than {MAX_EMPTY_TUPLES:,} empty "
            "ones, past the limit"
        )
    if len(state.betas) > 1:
        raise CrosstopicError(f"{path}: its #beta line has more than one value")


def _read_keys(path: StrPath, num_languages: int) -> tuple[list[float], list[float], Indices]:
    """Return each topic's α, each language's β, and the (topic, language) numbers of tokens."""
    # The words are in the encoding of MALLET's machine, and only the numbers are needed.
    numbered = read_lines(path, "latin-1", has_option=False)
    lines = [(number, line) for number, line in numbered if line.strip()]
    alpha, betas, sizes = [], [0.0] * num_languages, []
    for position, (number, line) in enumerate(lines):
        topic, row = divmod(position, num_languages + 1)
        where, fields = f"{path}, line {number}", line.split(maxsplit=3)
        if row == 0 and len(fields) == 2 and fields[0] == str(topic) and topic < MAX_TOPICS:
            alpha.append(_prior(fields[1], where))
        elif len(fields) > 2 and fields[0] == str(row - 1) and re.fullmatch(r"\d{1,10}", fields[1]):
            sizes.append(int(fields[1]))
            betas[row - 1] = _prior(fields[2], where)
        else:
            raise CrosstopicError(
                f"{where}: is not from the topic keys of a PLTM run in {num_languages} languages"
            )
    if not lines or len(lines) % (num_languages + 1):
        raise CrosstopicError(f"{path}: is empty or cut short")
    return alpha, betas, np.reshape(sizes, (-1, num_languages))


def _prior(text: str, where: str) -> float:
    """Read a prior, which MALLET prints with the decimal mark of its locale."""
    try:
        return float(text.replace(",", ".")) or _ROUNDED_AWAY
    except ValueError:
        raise CrosstopicError(f"{where}: the prior {text!r:.40} is not a number") from None


def _one_if_equal(values: list[float]) -> float | list[float]:
    return values[0] if len(set(values)) == 1 else values


def _documents(state: _State, codes: list[str], inputs: Sequence[StrPath] | None) -> pd.DataFrame:
    """Return a document for each tuple in each language, in the state's order."""
    described: dict[tuple[int, int], dict[str, Any]] = {}
    if inputs is not None:
        described = _read_inputs(inputs, codes, state)
    num_tuples = max(number for number, _ in (*state.words, *described)) + 1
    return pd.DataFrame(
        {
            "id": str(number) if inputs is None else None,
            **described.get((number, language), {}),
            "lang": code,
            "link": str(number),
            "tokens": state.words.get((number, language), []),
        }
        for number in range(num_tuples)
        for language, code in enumerate(codes)
    )


def _read_inputs(
    inputs: Sequence[StrPath], codes: list[str], state: _State
) -> dict[tuple[int, int], dict[str, Any]]:
    """Return each (tuple, language)'s name, label and text. MALLET aligns by line number."""
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if len(paths) != len(codes):
        raise CrosstopicError(
            f"inputs needs one file for each of the {len(codes)} languages, not {len(paths)}"
        )
    described = {}
    for language, (path, code) in enumerate(zip(paths, codes, strict=True)):
        frame = read_documents(path, lang=code, format="mallet", columns={"link": "line"})
        for row in frame.to_dict("records"):
            described[int(row["link"]) - 1, language] = row
    for number, language in state.words:
        text = described.get((number, language), {}).get("text")
        if not isinstance(text, str) or not text:
            raise CrosstopicError(
                f"{paths[language]}, line {number + 1}: has no text, but the state has tokens "
                "there, so this is not the file that MALLET imported"
            )
    return described
