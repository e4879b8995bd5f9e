"""Seed words: a few words in each language name a topic, and have a raised prior in it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import normalize_language, warn
from crosstopic.models.forest.paths import Forest
from crosstopic.models.tokens import Indices, runs, word_frequencies, word_offsets

SeedWords: TypeAlias = Mapping[str, Mapping[str, Iterable[str]]]
"""Each topic's name, and its words by language. In a word, ``*`` stands for any letters."""

_SHARE = 0.05  # of a word's count in the corpus
_EXAMPLE = "{'sport': {'en': ['goal'], 'de': ['Tor']}}"
_MOST_NAMED = 20


@dataclass(frozen=True, eq=False)
class Seeds:
    """Seed words as found in a corpus.

    Attributes
    ----------
    names
        Those of the first topics. A topic none of whose words was found has the empty name.
    words, topics, counts : (seed,) arrays
        A word, numbered through all languages, has ``count`` more tokens in the topic's prior.
    """

    names: tuple[str, ...]
    words: Indices
    topics: Indices
    counts: Indices

    def on_paths(self, forest: Forest, num_topics: int) -> Any:
        """Return the sparse (path, topic) counts. A word's paths share its count, rounded up."""
        firsts = forest.first_topical_paths[self.words]
        sizes = forest.word_paths[self.words + 1] - firsts
        cells = runs(firsts, sizes), np.repeat(self.topics, sizes)
        counts = np.repeat(-(-self.counts // sizes), sizes)
        return sparse.csr_array((counts, cells), (len(forest.path_words), num_topics))

    def on_edges(self, forest: Forest, num_topics: int) -> Any:
        """Return the sparse (edge, topic) sums of `on_paths` over the paths along each edge."""
        steps = np.ones(len(forest.step_edges), np.int64), (forest.step_edges, forest.step_paths)
        shape = len(forest.edge_nodes), len(forest.path_words)
        return sparse.csr_array(steps, shape) @ self.on_paths(forest, num_topics)


def check_seeds(seeds: Any, num_topics: int) -> None:
    """Refuse seed words that no corpus could use."""
    if seeds is None:
        return
    if not isinstance(seeds, Mapping):
        raise CrosstopicError(
            f"seeds must map each topic's name to its words by language, as {_EXAMPLE} or "
            f"read_seeds(path) does, not be {seeds!r:.40}"
        )
    if len(seeds) > num_topics:
        raise CrosstopicError(
            f"seeds name {len(seeds):,} topics, but the model has only {num_topics:,}"
        )
    for name, by_language in seeds.items():
        if not isinstance(name, str) or len(name.strip().splitlines()) != 1:
            raise CrosstopicError(
                f"the name of a seeded topic must be a line of text, not {name!r:.40}"
            )
        if not any([words for _, words in _languages(name, by_language)]):  # noqa: C419 (checks all)
            raise CrosstopicError(f"the seeded topic {name!r:.40} has no words")
    for name, count in Counter(map(str.strip, seeds)).most_common(1):
        if count > 1:
            raise CrosstopicError(f"two seeded topics have the name {name!r:.40}")


def find_seeds(corpus: Corpus, num_topics: int, seeds: SeedWords | None) -> Seeds | None:
    """Look seed words up as the corpus's text was read, and warn of those that it lacks."""
    check_seeds(seeds, num_topics)
    if not seeds:
        return None
    starts = dict(zip(corpus.languages, word_offsets(corpus).tolist(), strict=False))
    found: set[tuple[int, int]] = set()
    absent, other_languages = [], set()
    for topic, (name, by_language) in enumerate(seeds.items()):
        for lang, entries in _languages(name, by_language):
            if lang not in starts:
                other_languages.add(lang)
                continue
            for entry, ids in zip(entries, corpus._matches(lang, entries), strict=True):
                found.update((starts[lang] + word, topic) for word in ids)
                if not ids:
                    absent.append(f"{entry!r:.40} ({lang}, {name:.40})")
    words, topics = np.array(sorted(found), np.int64).reshape(-1, 2).T
    names = tuple(name if topic in topics else "" for topic, name in enumerate(seeds))
    _warn(sorted(other_languages), absent, [repr(name) for name in seeds if name not in names])
    if not found:
        return None
    counts = np.ceil(_SHARE * np.maximum(word_frequencies(corpus)[words], 1)).astype(np.int64)
    return Seeds(names, words.copy(), topics.copy(), counts)


def _languages(name: str, by_language: Any) -> Iterator[tuple[str, list[str]]]:
    """Yield each language's code and words, or refuse them."""
    about = f"the seeds of {name!r:.40}"
    if not isinstance(by_language, Mapping):
        raise CrosstopicError(f"{about} must be given by language, as in {_EXAMPLE}")
    for lang, words in by_language.items():
        is_list = isinstance(words, list | tuple | set | frozenset | np.ndarray)
        if not is_list or not all(isinstance(word, str) for word in words):
            raise CrosstopicError(f"{about} in {lang!r} must be a list of words, not {words!r:.40}")
        try:
            code = normalize_language(lang)
        except CrosstopicError as error:
            raise CrosstopicError(f"{about}: {error}") from None
        yield code, sorted(set(map(str, words)))


def _warn(languages: list[str], absent: list[str], unseeded: list[str]) -> None:
    for items, message in (
        (languages, "the corpus lacks these languages of the seeds"),
        (absent, "these seed words are left out, being absent, stop words or several words"),
        (unseeded, "these topics stay unseeded and unnamed, as none of their words is left"),
    ):
        if items:
            rest = f" and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
            listed = ", ".join(items[:_MOST_NAMED])
            warn(f"{message}: {listed}{rest}", stacklevel=4)
