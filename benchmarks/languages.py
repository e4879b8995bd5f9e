"""How much of a true gap between languages `effects` and `prevalence` show, and how surely.

python benchmarks/languages.py DATA [--development] [--bertopic] [--store FOLDER]

The ruler's design and constants were chosen on the development cases, and never on the others.
`--bertopic` takes only a few cases of short texts, and needs the `benchmark` extra. `--store` keeps
the fits and the embedded texts, so empty it when the models change.
"""

import argparse
import itertools
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from skewed import PARALLEL, SIZES, Case

from crosstopic.analysis import effects, prevalence
from crosstopic.analysis.covariates.clusters import link_units
from crosstopic.analysis.covariates.regression import Regression
from crosstopic.analysis.covariates.unmixing import unbiased_shares
from crosstopic.analysis.measures.ties import counts_of, row_shares
from crosstopic.corpus.vectors.encoder import DEFAULT_MODEL
from crosstopic.inference import fit, load
from crosstopic.inference.internal import pooled_estimate

MORE, LESS, NONE = (0.08, 0.32), (0.32, 0.08), (0.2, 0.2)
SLIGHTLY_MORE, SLIGHTLY_LESS = (0.12, 0.24), (0.24, 0.12)
USUAL, SLIGHT = (MORE, LESS, NONE), (SLIGHTLY_MORE, SLIGHTLY_LESS, NONE)
UNLINKED, ANY = ("encoder", "dictionary"), ("encoder", "dictionary", "links")
# Corpus, languages, subjects, the subject's shares, and ties.
DEVELOPMENT = [
    ("webis-cls10", "en de", "music dvd", USUAL, UNLINKED),
    ("ecnews", "en zh", "sports business education", USUAL, UNLINKED),
    ("parlspeech", "en es", "military health taxes", USUAL, UNLINKED),
    ("debian-descriptions", "en de", "games net", USUAL, ANY),
    ("debian-descriptions", "en ru", "games", USUAL, ANY),
    ("debian-descriptions", "en de", "games", [NONE], ["translations"]),
    ("debian-descriptions", "en ru", "games", [NONE], ["translations"]),
    ("parlspeech", "en es", "military", [(0.29, 0.08), (0.08, 0.29)], ["encoder"]),
]
FINAL = [
    ("webis-cls10", "en de", "books", (*USUAL, SLIGHTLY_LESS), UNLINKED),
    ("ecnews", "en zh", "tech entertainment", USUAL, UNLINKED),
    ("ecnews", "en zh", "fashion", SLIGHT, UNLINKED),
    ("parlspeech", "en es", "education crime", USUAL, UNLINKED),
    ("parlspeech", "en nl", "health taxes", USUAL, ["encoder"]),
    ("parlspeech", "en es nl", "education", [(0.08, 0.32, 0.08), (0.32, 0.08, 0.2)], ["encoder"]),
    ("libreoffice-help", "en de", "scalc", USUAL, ANY),
    ("libreoffice-help", "en zh", "swriter", SLIGHT, ANY),
    ("libreoffice-help", "en de es ru", "scalc", [(0.2, 0.05, 0.4, 0.2)], ANY),
    ("libreoffice-help", "en es zh", "scalc", [(0.2, 0.2, 0.2)], ["translations"]),
    ("sib200", "en es", "politics", USUAL, ANY),
    ("sib200", "en ar ru", "travel", [(0.08, 0.32, 0.08), (0.32, 0.08, 0.32)], ANY),
]
FOR_BERTOPIC = ("tech", "politics", "travel", "games")  # subjects
OWNED = 3  # times as much of a topic in the subject's documents as in the others
LEAST_GAP = 0.02  # below it, a ratio to the truth says nothing
MOST_FOR_BERTOPIC = 2_000  # documents of a language


def cases(table):
    """Yield the cases of a table. Those that differ only in their tie have the same seed."""
    seeds = itertools.count(1)
    for corpus, languages, subjects, gaps, ties in table:
        for subject, shares in itertools.product(subjects.split(), gaps):
            seed = next(seeds)
            for tie in ties:
                yield Case(corpus, tuple(languages.split()), subject, shares, tie, seed)


def fitted(case, data, documents, store):
    if not (path := store / f"{case}.fit").exists():
        options = {"num_sweeps": 300, "num_chains": 2, "workers": 1, "progress": False}
        fit(case.model(data), case.corpus_of(documents), **options).save(path)
    return load(path)


def shares_of(result, corpus):
    """Return the (document, topic) shares that `effects` regresses within a language."""
    frequencies = row_shares(counts_of(corpus, np.arange(len(corpus))))
    shares = unbiased_shares(frequencies.tocsc(), pooled_estimate(result))
    return pd.DataFrame(shares).where(np.broadcast_to(shares.any(axis=1)[:, None], shares.shape))


def true_shares(result, documents, hidden, source):
    """Return what each document would get in the source, and the topics that the subject owns."""
    is_source, subject = documents.lang == source, documents.subject
    means = pd.DataFrame(result.doc_topic())[is_source].groupby(subject).mean()
    owned = (means.loc[True] > OWNED * means.loc[False]).to_numpy()
    truth = shares_of(result, result.corpus)
    if not hidden:
        by_subject = truth[is_source].groupby(subject).mean()
        return by_subject.reindex(subject).set_axis(truth.index).where(truth.notna()), owned
    for lang in hidden.keys() - {source}:
        originals = hidden[lang][["lang", "text"]]
        truth[documents.lang == lang] = shares_of(result, result.corpus.encode(originals)).values
    return truth, owned


def by_effects(result, column, first, value):
    table = effects(result, f"C({column}, Treatment({first!r}))")
    return table[table.term.str.endswith(f"[T.{value}]")]


def by_prevalence(result, column, first, value):
    """Subtract two rows, with the interval that independent errors would give."""
    table = prevalence(result, column).set_index("topic")
    one, other = (table[table[column] == each] for each in (first, value))
    gap = other.share - one.share
    lower = np.hypot(other.share - other.lower, one.upper - one.share)
    upper = np.hypot(other.upper - other.share, one.share - one.lower)
    return pd.DataFrame({"estimate": gap, "lower": gap - lower, "upper": gap + upper})


def by_own_topics(result, column, first, value):
    """Measure each language by its own words."""
    everything = np.ones(len(result.corpus), bool)
    units = link_units(result.corpus, everything, by_language=True)
    design = pd.get_dummies(result.corpus.documents[column].groupby(units).first(), dtype=float)
    contrast = 1.0 * (design.columns == value) - (design.columns == first)
    matrices = design.to_numpy(), contrast[None]
    found = Regression(result, everything, units, *matrices, 0.05, None).estimates()
    return pd.DataFrame({name: values[0] for name, values in vars(found).items()})


WAYS = {
    "effects by lang": (by_effects, "lang", "{}"),
    "effects by party": (by_effects, "party", "{}-a"),
    "prevalence by country": (by_prevalence, "country", "country-{}"),
    "own topics": (by_own_topics, "lang", "{}"),
}


def measured(case, result, documents, hidden, ways):
    """Yield a table with a row for each topic, for each way and target."""
    source, *targets = case.languages
    truth, owned = true_shares(result, documents, hidden, source)
    for way, (target, share) in itertools.product(ways, zip(targets, case.shares[1:], strict=True)):
        estimate, column, pattern = WAYS[way]
        first, value = pattern.format(source), pattern.format(target)
        means = truth.groupby(documents[column]).mean()
        table = estimate(result, column, first, value)[["estimate", "lower", "upper"]]
        yield table.reset_index(drop=True).assign(
            truth=means.loc[value] - means.loc[first],
            owned=owned,
            **about(case, way, target, share),
        )


def about(case, way, target, share):
    return {
        "way": way,
        "case": f"{case} {target}",
        "corpus": case.corpus,
        "tie": case.tie,
        "languages": "2" if len(case.languages) == 2 else "3 or 4",
        "has_gap": share != case.shares[0],
    }


def by_bertopic(case, documents, store):
    """Yield the same tables for BERTopic, in which a document has one topic or none."""
    from bertopic import BERTopic
    from umap import UMAP

    documents = documents.sample(frac=1, random_state=0).groupby("lang").head(MOST_FOR_BERTOPIC)
    reducer = UMAP(15, 5, metric="cosine", min_dist=0.0, random_state=0)  # its default, but seeded
    model = BERTopic(language="multilingual", umap_model=reducer, nr_topics=SIZES[case.corpus][1])
    topics = model.fit_transform(documents.text.tolist(), embedded(documents.text, store))[0]
    shares = pd.get_dummies(pd.Series(topics, documents.index), dtype=float)
    shares = shares.drop(columns=-1, errors="ignore")
    source, *targets = case.languages
    means = shares[documents.lang == source].groupby(documents.subject).mean()
    by_language, mixes = shares.groupby(documents.lang), documents.groupby("lang").subject.mean()
    for target, share in zip(targets, case.shares[1:], strict=True):
        gap = by_language.mean().loc[target] - by_language.mean().loc[source]
        reach = 1.645 * np.hypot(*by_language.sem().loc[[source, target]].to_numpy())
        yield pd.DataFrame({"estimate": gap, "lower": gap - reach, "upper": gap + reach}).assign(
            truth=(mixes[target] - mixes[source]) * (means.loc[True] - means.loc[False]),
            owned=means.loc[True] > OWNED * means.loc[False],
            **about(case, "BERTopic", target, share),
        )


def embedded(texts, store):
    from sentence_transformers import SentenceTransformer

    path = store / "embedded.parquet"
    known = pd.read_parquet(path) if path.exists() else None
    if new := sorted(set(texts).difference(() if known is None else known.index)):
        vectors = pd.DataFrame(SentenceTransformer(DEFAULT_MODEL).encode(new), new)
        known = pd.concat([known, vectors.rename(columns=str)])
        known.to_parquet(path)
    return known.loc[texts].to_numpy()


def figures(rows):
    """Sum up some rows. In corpora that were written apart, only owned topics have a truth."""
    known = rows[rows.owned | (rows.corpus.isin(PARALLEL) & (rows.way != "BERTopic"))]
    given = known.dropna(subset="estimate")
    given = given.assign(flagged=(given.lower > 0) | (given.upper < 0))
    planted = given[given.owned & given.has_gap]
    sums = planted.groupby("case")[["estimate", "truth"]].sum()
    shown = (sums.estimate / sums.truth)[sums.truth.abs() >= LEAST_GAP]
    large = planted[planted.truth.abs() >= LEAST_GAP]
    return pd.Series(
        {
            "gaps": len(shown),
            "shown": shown.mean(),
            "least": shown.min(),
            "under half": (shown < 0.5).sum(),
            "covered": given.truth.between(given.lower, given.upper).mean(),
            "covered, owned": planted.truth.between(planted.lower, planted.upper).mean(),
            "zeros flagged": given.flagged[~given.has_gap].mean(),
            "power": (large.flagged & (large.estimate * large.truth > 0)).mean(),
            "refused": rows.estimate.isna().mean(),
            "refused, owned": rows.estimate[rows.owned].isna().mean(),
        }
    )


def print_figures(rows):
    for key, own in [("way", rows)] + [
        (key, rows[rows.way == "effects by lang"]) for key in ("tie", "corpus", "languages")
    ]:
        table = pd.DataFrame({name: figures(part) for name, part in own.groupby(key, sort=False)})
        print(table.T.round(2).to_string(), end="\n\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--bertopic", action="store_true")
    parser.add_argument("--store", type=Path)
    args, tables = parser.parse_args(), []
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        (store := args.store or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for case in cases(DEVELOPMENT if args.development else FINAL):
            is_few = case.subject in FOR_BERTOPIC and case.tie == "encoder" and case.shares != NONE
            if args.bertopic and not is_few:
                continue
            documents, hidden = case.documents(args.data)
            result = fitted(case, args.data, documents, store)
            tables += measured(case, result, documents, hidden, WAYS)
            if args.bertopic:
                tables += by_bertopic(case, documents, store)
            print(case, f"{time.process_time():.0f} s", flush=True)
        rows = pd.concat(tables, ignore_index=True)
        rows.to_csv(store / "rows.csv", index=False)
    print_figures(rows)


if __name__ == "__main__":
    main()
