"""How often the verdicts on topics, the grade and `compare`'s ranking agree with a hidden truth.

python benchmarks/alignment.py DATA [--development] [--store FOLDER]

The thresholds were set on the development corpora; `sib200` also showed the need for the allowance
for thin text. `--store` keeps the
fits, so empty it when the models change.
"""

import argparse
import itertools
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from hidden import FALSE_TIES, LINKS, Halves
from skewed import lexicon
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from crosstopic.analysis import evaluate, transfer_verdict
from crosstopic.analysis.comparison.unseen_pairs import common_translations
from crosstopic.analysis.measures.estimates import estimate, posterior_estimate
from crosstopic.analysis.notes import Notes
from crosstopic.analysis.verdicts.evidence import gathered
from crosstopic.analysis.verdicts.grades import GRADES, WORST_FIRST, grade_of, graded
from crosstopic.analysis.verdicts.held_out import held_out
from crosstopic.inference import fit, load

DEVELOPMENT = [
    Halves("debian-descriptions", ("en", "de"), 1200, 30),
    Halves("debian-descriptions", ("en", "es"), 500, 15),
    Halves("debian-descriptions", ("en", "zh"), 270, 12),
    Halves("debian-handbook", ("en", "de"), 140, 15),
    Halves("xquad", ("en", "ru"), 95, 12),
    Halves("webis-cls10", ("en", "de"), 800, 15),
]
FINAL = [
    Halves("libreoffice-help", ("en", "de"), 700, 25),
    Halves("libreoffice-help", ("en", "zh"), 300, 12),
    Halves("libreoffice-help", ("en", "es", "ru"), 300, 20),
    Halves("sib200", ("en", "es"), 400, 8),
    Halves("sib200", ("en", "ar"), 400, 12),
    Halves("ecnews", ("en", "zh"), 5000, 20),
]
FIELD = 100  # candidates in retrieval
MARGIN = 0.02  # that of `compare`
TRUTHS = ["correlation", "retrieval", "classifier"]


def fitted(case, data, tie, documents, store):
    if not (path := store / f"{case} {tie}.fit").exists():
        corpus = case.corpus_of(documents)
        options = {"num_sweeps": 250, "num_chains": 2, "workers": 1, "progress": False}
        fit(case.model(data, tie, corpus), corpus, **options).save(path)
    return load(path)


def hidden_truth(result, documents, source, target):
    """Return each topic's correlation between translations, retrieval, and the carried lead."""
    documents = documents[documents.lang.isin([source, target])]
    documents = documents.sort_values("link", kind="stable").drop(columns="id")
    roots = np.sqrt(result.transform(documents, num_sweeps=40))
    is_source, size = (documents.lang == source).to_numpy(), result.num_topics
    carried = carried_lead(roots, documents, is_source)
    if documents.link.isna().all():
        return np.full(size, np.nan), np.nan, carried
    ones, others = roots[is_source], roots[~is_source]
    order = np.random.default_rng(0).permutation(len(ones))
    fields = np.array_split(order, max(1, round(len(ones) / FIELD)))
    hits = [(others[own] @ ones[own].T).argmax(axis=1) == np.arange(len(own)) for own in fields]
    return np.diag(np.corrcoef(ones.T, others.T), size), np.concatenate(hits).mean(), carried


def carried_lead(features, documents, is_source):
    """Return a classifier's lead over a constant in the target, over its lead in the source."""
    labels, right = documents.label.to_numpy(object), np.zeros(len(documents))
    groups = pd.factorize(documents.link.astype(object).fillna(documents.text))[0]
    for train, test in GroupKFold(5).split(labels, groups=groups):
        train = train[is_source[train]]
        classifier = LogisticRegression(C=10).fit(features[train], labels[train])
        right[test] = classifier.predict(features[test]) == labels[test]
    source, target = (
        right[own].mean() - pd.Series(labels[own]).value_counts(normalize=True).max()
        for own in (is_source, ~is_source)
    )
    return target / source if source > 0.1 else np.nan


def measured(case, data, store):
    """Yield a row for each tie and target, with a table of its topics and its ``similarity``."""
    source, *targets = case.languages
    words, translations = lexicon(data, case.languages), None
    for tie in case.ties:
        documents, hidden = case.documents(data, tie)
        result, notes = fitted(case, data, tie, documents, store), Notes()
        if translations is None:  # as `compare` finds them for a dictionary and an encoder
            corpus, couples = result.corpus, [(source, lang) for lang in targets]
            models = {"both": case.model(data, "encoder and dictionary", corpus)}
            translations = common_translations(None, models, corpus, [corpus], couples)
        similarity = None if tie in LINKS else similarity_of(result, translations)
        for target in targets:
            # A model without any tie has no evidence of its own.
            given = {"pairs": words} if tie == "nothing" else {}
            unseen = held_out(result.corpus, None, None, notes)
            evidence, topics = gathered(result, (source, target), unseen, notes, **given)
            truth, retrieval, carried = hidden_truth(result, hidden, source, target)
            loss = transfer_verdict(result, words, target=target)
            yield {
                "case": str(case),
                "tie": tie,
                "grade": graded(evidence).grade,
                "own similarity": evidence.similarity,
                "CVL's gain": loss.gain / loss.baseline,
                "similarity": similarity,
                "correlation": truth.mean(),
                "retrieval": retrieval,
                "classifier": carried,
                "topics": topics.assign(truth=truth, tie=tie, case=str(case)),
            }
        print(case, tie, f"{time.process_time():.0f} s", flush=True)


def similarity_of(result, translations):
    """Return the estimate that `compare` would have."""
    chains, whole = (
        evaluate(result, "similarity", translations=translations, chain=chain)
        for chain in ("each", None)
    )
    measure = whole.measures["similarity"]
    spread = estimate(measure, [[chains.scores["similarity"]]])
    return posterior_estimate(measure, [[whole.scores["similarity"]]], spread)


def print_topics(rows):
    topics = pd.concat(rows.topics.tolist(), ignore_index=True).dropna(subset="truth")
    bands = pd.cut(topics.truth, [-1, 0.3, 0.5, 0.7, 1], right=False).rename("hidden correlation")
    print(pd.crosstab(bands, topics.verdict, margins=True), end="\n\n")
    for key in ("tie", "case"):
        shared = (topics.verdict == "shared").groupby([topics[key], bands], sort=False)
        counts = shared.sum().astype(str) + " of " + shared.size().astype(str)
        print(counts.unstack().sort_index(axis=1).to_string(), end="\n\n")


def print_grades(rows):
    for kind in ("retrieval", "classifier"):
        own = rows.dropna(subset=kind)
        truth = pd.Series([grade_of(kind, size) for size in own[kind]], own.index)
        table = pd.crosstab(truth.rename(f"by the hidden {kind}"), own.grade)
        print(table.reindex(index=GRADES, columns=WORST_FIRST, fill_value=0), end="\n\n")
    false = rows.tie.isin([*FALSE_TIES, "shuffled links"])
    print(pd.crosstab(false.rename("a false tie"), rows.grade), end="\n\n")
    signs = rows[["own similarity", "CVL's gain", *TRUTHS]]
    for name, own in (("all ties", signs), ("true ties", signs[~false])):
        print(name, own.corr("spearman").iloc[:2, 2:].round(2), sep="\n", end="\n\n")


def print_rankings(rows):
    """Rank the unlinked variants of each corpus, and count the duels that are decided wrongly."""
    table = {}
    for case, own in rows.dropna(subset="similarity").groupby("case", sort=False):
        variants = own.groupby("tie").agg({"similarity": "first"} | dict.fromkeys(TRUTHS, "mean"))
        means = variants.similarity.map(lambda each: each.mean)
        table[case] = variants[TRUTHS].corrwith(means, method="spearman").to_dict()
        truth = variants.retrieval.fillna(variants.classifier)
        duels = pd.DataFrame(
            {"wins": variants.similarity[one].beats(variants.similarity[other], MARGIN)}
            | {"lead": truth[one] - truth[other]}
            for one, other in itertools.permutations(variants.index, 2)
        )
        table[case] |= {
            "decided": duels.wins.sum(),
            "wrong": (duels.wins & (duels.lead < 0)).sum(),
            "by 0.05": (duels.wins & (duels.lead < -0.05)).sum(),
            "leads of 0.1 found": duels.wins[duels.lead >= 0.1].mean(),
            "the first trails by": truth.max() - truth[means.idxmax()],
        }
    print(pd.DataFrame(table).T.round(2).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--store", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        (store := args.store or Path(scratch)).mkdir(parents=True, exist_ok=True)
        cases = DEVELOPMENT if args.development else FINAL
        rows = pd.DataFrame([row for case in cases for row in measured(case, args.data, store)])
    for print_part in (print_topics, print_grades, print_rankings):
        print_part(rows)


if __name__ == "__main__":
    main()
