"""How often `wording` and ``coded=`` are wrong on real text, and what they cost.

python benchmarks/findings.py DATA [--parts codes wording cost] [--repeats 100]
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from skewed import lexicon, pool_of

from crosstopic.analysis import coding_sample, effects, prevalence, wording
from crosstopic.corpus import Corpus, read_documents
from crosstopic.inference import fit
from crosstopic.models import WordTransfer

CODES = 100  # a language
LABELLED = {
    "webis-cls10": (("en", "de"), 1200, ("music", "books")),
    "ecnews": (("en", "zh"), 4000, ("sports", "education")),
}
PLANTED = "zzplanted"


def fitted(data, documents, num_topics=15):
    model = WordTransfer(num_topics, lexicon(data, tuple(documents.lang.unique())))
    options = {"num_sweeps": 200, "num_chains": 2, "workers": 1, "progress": False}
    return fit(model, Corpus(documents, min_df=3), **options)


def labelled(data, name):
    languages, size, _ = LABELLED[name]
    pool = pool_of(data, name, languages).sample(frac=1, random_state=0)
    return pd.concat(pool[pool.lang == lang].head(size) for lang in languages).reset_index(
        drop=True
    )


def with_columns(result, columns):
    return result.with_columns(result.corpus.documents[["id", "lang"]].assign(**columns))


def codes(data, repeats):
    """Let labels stand in for codes, with the topic that fits them best and an unrelated one."""
    rows = []
    for name, (_, _, labels) in LABELLED.items():
        result = fitted(data, documents := labelled(data, name))
        shares, has_words = (
            pd.DataFrame(result.doc_topic()),
            np.diff(result.corpus.document_offsets),
        )
        for label in labels:
            truth = (documents.label == label).astype(float)
            fits = shares.corrwith(truth)
            topics = {fits.idxmax(): "the best topic", fits.abs().idxmin(): "an unrelated topic"}
            means = truth[has_words > 0].groupby(documents.lang).mean()
            for seed in range(repeats):
                sample = truth[coding_sample(result, 2 * CODES, seed=seed).index]
                coded = with_columns(result, {"code": sample})
                alone = 2 * 1.645 * sample.groupby(documents.lang).sem()
                for lang, own in prevalence_by_language(coded, topics):
                    row = {"corpus": name, "topic": topics[own.topic]}
                    covered = own.lower <= means[lang] <= own.upper
                    rows.append(
                        row
                        | {"covered": covered, "width": own.upper - own.lower}
                        | {"alone": alone[lang]}
                    )
    table = pd.DataFrame(rows).groupby(["topic", "corpus"]).mean()
    print(table.assign(ratio=table.width / table.alone).round(3), end="\n\n")


def prevalence_by_language(result, topics):
    for lang in result.corpus.languages:
        where, coded = result.corpus.documents.lang == lang, dict.fromkeys(topics, "code")
        table = prevalence(result, "lang", where=where, cluster="id", coded=coded)
        yield from ((lang, row) for row in table[table.coded != ""].itertuples())


def speeches(data):
    return read_documents(
        *(data / "corpora" / "parlspeech" / f"{x}.jsonl.gz" for x in ("en", "es"))
    )


def flagged(result, groups):
    """Return the topics in which some word is said to set a group apart."""
    table = wording(with_columns(result, {"group": groups}), "group")
    return set(table.topic[table.lower > 0])


def words(data, repeats):
    generator, rows = np.random.default_rng(0), []
    for name, documents in (
        ("parlspeech", speeches(data)),
        ("webis-cls10", labelled(data, "webis-cls10")),
    ):
        # Half of the speakers or reviewers mostly say a new word in place of a common one.
        units = pd.factorize(documents.get("speaker", documents.index))[0]
        is_planted = generator.random(units.max() + 1)[units] < 0.5
        word = {"parlspeech": "Government", "webis-cls10": "album"}[name]
        swaps = is_planted & (generator.random(len(documents)) < 0.8)
        texts = documents.text.mask(swaps, documents.text.str.replace(word, PLANTED))
        result = fitted(data, documents.assign(text=texts))
        table = wording(with_columns(result, {"group": is_planted}), "group")
        found = (table.word[table.lower > 0] == PLANTED).any()
        size, shares = result.num_topics, result.doc_topic()
        shuffled = [
            len(flagged(result, generator.random(units.max() + 1)[units] < part)) / size
            for part in np.resize([0.5, 0.2], repeats // 5)
        ]
        keen = [
            topic
            in flagged(result, generator.random(len(units)) < 0.2 + 0.6 * shares[:, topic] ** 0.5)
            for topic in range(size)
        ]
        rows.append((name, found, np.mean(shuffled), np.mean(keen)))
    print(pd.DataFrame(rows, columns=["corpus", "found", "shuffled", "talks more"]), end="\n\n")


def steps(result, members):
    sheet = coding_sample(result, 2 * CODES).assign(code=np.arange(2 * CODES) % 2)
    coded = result.with_columns(sheet)
    return {
        "coding_sample": lambda: coding_sample(result, 2 * CODES),
        "with_columns": lambda: result.with_columns(sheet),
        "coded effects": lambda: effects(coded, "lang", where=members, coded={0: "code"}),
        "wording by party": lambda: wording(result, "party", where=members),
        "wording by lang": lambda: wording(result, "lang", where=members),
    }


def cost(data, _):
    """Time each step on the parliaments, and on ten times as many speeches made from them."""
    generator, documents, rows = np.random.default_rng(0), speeches(data), {}
    for times in (1, 10):
        many = pd.concat([documents] * times, ignore_index=True).drop(columns="id")
        # In another order, the words of a speech are no copy of it.
        many["text"] = [" ".join(generator.permutation(text.split())) for text in many.text]
        start, result = time.process_time(), fitted(data, many)
        seconds = {"fit": time.process_time() - start}
        for name, step in steps(result, ~many.chair).items():
            start, _ = time.process_time(), step()
            seconds[name] = time.process_time() - start
        rows[f"{len(many):,} speeches"] = seconds
    print(pd.DataFrame(rows).round(2))


def main():
    parts = {"codes": codes, "wording": words, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=100)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.parts:
        parts[name](args.data, args.repeats)


if __name__ == "__main__":
    main()
