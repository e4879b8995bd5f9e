"""What looks wrong with a corpus, and the option that would mend it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from crosstopic.corpus.inspection.facts import Facts
from crosstopic.corpus.languages import other_languages
from crosstopic.corpus.leakage import overlap_of_documents
from crosstopic.corpus.text.repair import ungarbled
from crosstopic.corpus.text.vocabulary import number_words

_LONG = 5000
_FEW_DOCUMENTS = 30
_LARGE_GROUP = 20
_SAMPLE_SIZE = 200
_NOTABLE_SHARE = 0.05
_COMMON_SHARE = 0.5
_LOW_COVERAGE = 0.2
_FEW_LINKED = 0.1
# The logarithms of translations' lengths correlate far above this, and those of strangers below.
_LENGTHS_AGREE = 0.4
_LENGTHS_VARY = 0.2
_FEWEST_PAIRS = 50


def problems(facts: Facts) -> list[str]:
    """Return each doubt in a sentence."""
    checks = (
        _of_documents,
        _of_languages,
        _of_links,
        _of_pairs,
        _of_splits,
        _of_words,
        _of_lexicon,
    )
    return [problem for check in checks for problem in check(facts)]


def ids_link(facts: Facts) -> bool:
    """Tell whether documents without links have equal ids, and lengths as translations have."""
    rows = facts.rows
    if "link" in facts.corpus.documents:
        return False
    agreements = _length_agreements(rows.assign(group=number_words([rows["id"].tolist()]).codes))
    return bool(agreements) and min(agreements.values()) >= _LENGTHS_AGREE


def split_names(facts: Facts) -> pd.Series:
    """Return each document's split in lower case, which is empty if it has none."""
    splits = facts.corpus.documents.get("split", pd.Series(None, facts.rows.index))
    return splits.astype("string").fillna("").str.strip().str.lower()


def _counted(rows: pd.DataFrame, fault: str) -> str:
    first = rows.iloc[0]
    return f"{len(rows):,} document(s) {fault}, such as {first['id']!r:.60} in {first['lang']}"


def _of_documents(facts: Facts) -> Iterator[str]:
    rows = facts.rows
    faults = {
        "are blank": rows["blank"],
        "have no word left after preprocessing": rows["emptied"],
        "repeat an earlier one's text": rows["repeat"],
    }
    yield from (_counted(rows[own], fault) for fault, own in faults.items() if own.any())
    if len(garbled := rows[["\ufffd" in text or ungarbled(text) != text for text in rows["text"]]]):
        yield (
            _counted(garbled, "have garbled letters")
            + "; those that can be are mended, but check the encoding, or give --encoding"
        )


def _of_languages(facts: Facts) -> Iterator[str]:
    table = facts.languages
    for fault, is_so in {
        f"fewer than {_FEW_DOCUMENTS} documents, too few to learn topics from": (
            table["documents"] < _FEW_DOCUMENTS
        ),
        f"documents of over {_LONG:,} tokens, which give clearer topics if cut into parts": (
            table["median"] > _LONG
        ),
    }.items():
        if is_so.any():
            yield f"{', '.join(table.index[is_so])}: {fault}"
    if "text" not in facts.corpus.documents:
        return
    for lang, texts in facts.rows[~facts.rows["blank"]].groupby("lang", sort=False)["text"]:
        sample = texts.iloc[:: 1 + (len(texts) - 1) // _SAMPLE_SIZE].tolist()
        others = Counter(other_languages(sample, lang))
        if others.total() > _NOTABLE_SHARE * len(sample):
            yield (
                f"{lang}: {others.total():,} of {len(sample):,} sampled documents look like "
                f"{' or '.join(name for name, _ in others.most_common(2))}; check the language, or "
                "leave it out of the files and give --lang auto"
            )


def _of_links(facts: Facts) -> Iterator[str]:
    rows, table = facts.rows, facts.main_languages
    sizes = rows.groupby(["group", "lang"]).size()
    if sizes.max() >= _LARGE_GROUP * sizes.median():
        group, lang = sizes.idxmax()
        link = facts.corpus.documents["link"][rows["group"] == group].iloc[0]
        yield (
            f"the link {link!r:.60} ties {sizes.max():,} {lang} documents into one; if it stands "
            "for no link, give it to --missing"
        )
    if len(table) == 1:
        return
    few = table["linked"] < _FEW_LINKED * table["documents"]
    if ids_link(facts):
        yield "documents with equal ids seem to be translations; --columns link=id links them"
    elif not rows["linked"].any() and facts.lexicon is None:
        yield (
            "no links tie the languages, so each would get topics of its own; name a column of "
            "links with --columns link=NAME, or give a --lexicon, or use --model encoder-transfer"
        )
    elif facts.lexicon is None and few.any():
        yield (
            f"{', '.join(table.index[few])}: under {_FEW_LINKED:.0%} of the documents are linked, "
            "so topics may not cross; a --lexicon would help"
        )


def _of_pairs(facts: Facts) -> Iterator[str]:
    linked = facts.rows[facts.rows["linked"]]
    distinct = linked.drop_duplicates(["group", "lang", "text"])
    if len(untranslated := distinct[distinct.duplicated(["group", "text"])]):
        yield _counted(untranslated, "have the very text of their partner in another language")
    agreements = _length_agreements(linked).items()
    if odd := [f"{a}-{b} r = {r:.2f}" for (a, b), r in agreements if r < _LENGTHS_AGREE]:
        yield (
            f"the lengths of linked documents hardly agree ({', '.join(odd)}); if they are meant "
            "as translations, the links may have slipped"
        )


def _length_agreements(rows: pd.DataFrame) -> dict[tuple[str, str], float]:
    """Correlate the lengths of each group's texts, in the first language and in each other one."""
    rows = rows[~rows["blank"]]
    sizes = rows["text"].map(len).groupby([rows["lang"], rows["group"]], sort=False).sum()
    languages, found = list(rows["lang"].unique()), {}
    for lang in languages[1:]:
        pair = np.log(pd.concat([sizes[languages[0]], sizes[lang]], axis=1, join="inner"))
        if len(pair) >= _FEWEST_PAIRS and pair.std().min() > _LENGTHS_VARY:
            found[languages[0], lang] = float(pair.corr().iloc[0, 1])
    return found


def _of_splits(facts: Facts) -> Iterator[str]:
    splits, documents = split_names(facts), facts.corpus.documents
    is_training, is_test = splits.isin(["train", "training"]), splits.isin(["test", "testing"])
    if not (is_training.any() and is_test.any()):
        return
    found = overlap_of_documents(documents[is_training], documents[is_test])
    if found.seen.any():
        yield f"{found.describe('test')}, and will not be scored"
    groups = facts.rows["group"]
    if crossing := len(set(groups[is_training]) & set(groups[is_test])):
        yield f"{crossing:,} link(s) join training and test documents; give a link one split"


def _of_words(facts: Facts) -> Iterator[str]:
    for lang, words in facts.corpus.vocabulary.items():
        shares = facts.document_shares(lang)
        common = [words[word] for word in np.flatnonzero(shares > _COMMON_SHARE)]
        if common and facts.languages["documents"][lang] >= _FEW_DOCUMENTS:
            yield (
                f"{lang}: {len(common):,} word(s) are in over half of the documents and will head "
                f"many topics ({' '.join(common[:8])}); --max-df {_COMMON_SHARE} drops them"
            )


def _of_lexicon(facts: Facts) -> Iterator[str]:
    if facts.lexicon is None:
        return
    if len(facts.languages) == 1:
        yield "the lexicon has no use, as all documents are in one language"
        return
    for lang, share in facts.languages["coverage"].items():
        if lang not in facts.lexicon.languages:
            yield f"the lexicon lacks {lang}; it has {', '.join(facts.lexicon.languages[:10])}"
        elif share < _LOW_COVERAGE:
            yield (
                f"the lexicon translates only {share:.0%} of the {lang} tokens; check the order of "
                "its languages, or add another --lexicon"
            )
