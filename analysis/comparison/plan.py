"""Lay a comparison out as fits: one for each model, amount of data, fold and subset."""

import dataclasses
import itertools
import numbers
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import pandas as pd

from crosstopic.analysis.comparison.grid import Grid, Job
from crosstopic.analysis.comparison.scores import Chain, judge
from crosstopic.analysis.comparison.splits import Split, count_links, keep_links, linked
from crosstopic.analysis.comparison.unseen_pairs import (
    common_translations,
    evaluation_pairs,
    share_of,
    withhold,
)
from crosstopic.analysis.measures.definition import Measure
from crosstopic.analysis.measures.inputs import as_list
from crosstopic.analysis.measures.word_pairs import Pairs
from crosstopic.analysis.verdicts.topics import language_couples
from crosstopic.corpus import Corpus, CrosstopicError, Lexicon
from crosstopic.inference.internal import Model, lexicon_of, whole_number


class Amount(NamedTuple):
    """How much of the data a fit gets. None is all of it."""

    links: int | None
    lexicon_share: float | None


class Condition(NamedTuple):
    """One fit of a comparison."""

    name: Any
    amount: Amount
    fold: int
    subset: int


def amounts_of(links: Any, lexicon_share: Any) -> list[Amount]:
    """Check the options of a learning curve, and return all their combinations, ascending."""
    counts: list[Any] = [None]
    shares: list[Any] = [None]
    if links is not None:
        counts = sorted({whole_number("links", each, 1) for each in _several("links", links)})
    if lexicon_share is not None:
        shares = _several("lexicon_share", lexicon_share)
        for share in shares:
            if (
                isinstance(share, bool)
                or not isinstance(share, numbers.Real)
                or share < 0
                or not share <= 1
            ):
                raise CrosstopicError(f"lexicon_share must lie from 0 to 1, not {share!r}")
        shares = sorted(set(map(float, shares)))
    return [Amount(*pair) for pair in itertools.product(counts, shares)]


class Plan:
    """Makes each corpus and each lexicon once. Cells that would repeat a fit share its job."""

    def __init__(
        self,
        models: Mapping[Any, Model],
        splits: Sequence[Split],
        languages: tuple[str | None, str | None],
        amounts: Sequence[Amount],
        subsets: int,
        grid: Grid,
    ) -> None:
        self.models, self.splits = models, splits
        self.amounts, self.subsets, self.seed = amounts, subsets, grid.seed
        self.grid = grid
        self.corpus, self.lexicon = cache(self._corpus), cache(self._lexicon)
        self.couples = language_couples(self.corpus(0, None, 0), *languages)
        self.languages = self.couples[0]
        self.all_links = [count_links(split.train, *self.languages) for split in splits]

    def conditions(self, name: Any, amount: Amount) -> list[list[Condition]]:
        """Return the (fold, subset) conditions of a row of the table."""
        links, share = amount
        if lexicon_of(self.models[name]) is None or share == 1:
            share = None
        if all(links == count for count in self.all_links):
            links = None
        subsets = 1 if links is None and share is None else self.subsets
        return [
            [Condition(name, Amount(links, share), fold, subset) for subset in range(subsets)]
            for fold in range(len(self.splits))
        ]

    def jobs(
        self, pairs: Pairs | None, measures: Sequence[Measure | str], chain: Chain
    ) -> tuple[dict[Condition, Job], str]:
        """Choose the word pairs. Return every distinct condition's job, and a note on the pairs."""
        rows = [self.conditions(*row) for row in itertools.product(self.models, self.amounts)]
        corpora = {
            condition: self._corpus_of(condition)
            for row in rows
            for fold in row
            for condition in fold
        }
        wholes = [self.corpus(fold, None, 0) for fold in range(len(self.splits))]
        references = [
            split.reference if linked(split.reference, *self.languages).any() else split.test
            for split in self.splits
        ]
        from_test = len(self.splits) > 1 and references[0] is self.splits[0].test
        pairs = list(pairs) if isinstance(pairs, Iterator) else pairs
        origins = pairs, self.models, wholes[0], list(dict.fromkeys(corpora.values()))
        self.translations = common_translations(*origins, self.couples)
        self.pairs, note = evaluation_pairs(
            *origins,
            references[0],
            self.languages,
            self.seed,
            " The other folds train on those links; a reference split avoids that." * from_test,
        )
        source, target = self.languages
        self.held_out: list[dict[str, Any]] = []  # each fold's arguments of `evaluate`
        judges = []
        for split, whole, reference in zip(self.splits, wholes, references, strict=True):
            for lang in set(self.languages) - set(split.test["lang"]):
                raise CrosstopicError(f"no test document is in {lang!r}, so nothing to measure")
            test = whole.encode(split.test[split.test["lang"].isin(self.languages)])
            usable = reference[linked(reference, source, target)]
            own: dict[str, Any] = {
                "test": test,
                "source": source,
                "target": target,
                "seed": self.seed,
                "keep_seen": True,  # The split is apart, and all fits must score the same rows.
            }
            self.held_out.append(own)
            more: Any = {"vocabulary": test, "reference": usable if len(usable) else None}
            more["translations"] = self.translations
            judges.append(
                partial(judge, pairs=self.pairs, measures=measures, chain=chain, **own, **more)
            )
        sweeps = (self.grid.options.most_sweeps,)
        return {
            condition: Job(
                self._model(condition), corpus, sweeps, judges[condition.fold], condition.subset
            )
            for condition, corpus in corpora.items()
        }, note

    def linked_alone(self, condition: Condition) -> Corpus | None:
        """Return the linked part of a condition's corpus, if it is under half of its documents."""
        documents = self._corpus_of(condition).documents
        chosen = linked(documents)
        testable = linked(self.splits[condition.fold].test, *self.languages).any()
        if not testable or chosen.mean() >= 0.5 or not linked(documents, *self.languages).any():
            return None
        return self._of_part(documents[chosen])

    def _corpus_of(self, condition: Condition) -> Corpus:
        links = condition.amount.links
        return self.corpus(condition.fold, links, 0 if links is None else condition.subset)

    def _corpus(self, fold: int, links: int | None, subset: int) -> Corpus:
        train = self.splits[fold].train
        if links is None:
            return Corpus(train, **self.grid.corpus_options)
        return self._of_part(keep_links(train, links, *self.languages, self.seed + subset))

    def _of_part(self, part: pd.DataFrame) -> Corpus:
        """Return the corpus of some training documents, which may lack a third language."""
        return self.grid.corpus(part, *part["lang"].unique())

    def _model(self, condition: Condition) -> Any:
        model: Any = self.models[condition.name]
        if (lexicon := lexicon_of(model)) is None:
            return model
        share = condition.amount.lexicon_share
        return dataclasses.replace(
            model, lexicon=self.lexicon(lexicon, share, 0 if share is None else condition.subset)
        )

    def _lexicon(self, lexicon: Lexicon, share: float | None, subset: int) -> Lexicon:
        if share is None:
            return withhold(lexicon, self.pairs, self.corpus(0, None, 0), self.languages)
        return share_of(self.lexicon(lexicon, None, 0), share, self.seed + subset)


def _several(name: str, value: Any) -> list[Any]:
    if not (values := as_list(value)):
        raise CrosstopicError(f"{name} is empty; give at least one amount, or None")
    return values
