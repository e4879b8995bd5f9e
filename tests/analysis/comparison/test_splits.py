import pandas as pd
import pytest

from crosstopic.analysis import LeakageWarning
from crosstopic.analysis.comparison.splits import count_links, given_split, keep_links, with_tests
from crosstopic.corpus import CrosstopicError, sample_documents

DOCUMENTS = sample_documents(["en", "de", "ru"])
UNSPLIT = DOCUMENTS.drop(columns="split")


def held_out_ids(documents, seed):
    return set(with_tests(given_split(documents), 1, seed)[0].test.id)


def test_the_column_is_followed_however_it_is_spelled():
    spelled = DOCUMENTS.split.map({"train": None, "reference": "dev", "test": " Test"})
    (split,) = with_tests(given_split(DOCUMENTS.assign(split=spelled)), 1, 0)
    for name in ("train", "reference", "test"):
        assert list(getattr(split, name).id) == list(DOCUMENTS.id[DOCUMENTS.split == name])


def test_a_seeded_split_keeps_links_whole_and_ignores_the_order_of_rows():
    (split,) = with_tests(given_split(UNSPLIT), 1, 0)
    assert not set(split.train.link) & set(split.test.link)
    assert split.test.link.nunique() == 32
    assert held_out_ids(UNSPLIT[::-1], 0) == set(split.test.id) != held_out_ids(UNSPLIT, 1)


def test_each_language_of_unlinked_documents_gives_its_share():
    documents = pd.concat([UNSPLIT[UNSPLIT.lang == "en"], UNSPLIT[UNSPLIT.lang == "de"][:10]])
    (split,) = with_tests(given_split(documents.drop(columns="link")), 1, 0)
    assert split.test.lang.value_counts().to_dict() == {"en": 32, "de": 2}


def test_folds_test_each_document_once_and_spare_the_reference():
    splits = with_tests(given_split(DOCUMENTS), 3, 0)
    tested = pd.concat(split.test for split in splits)
    assert sorted(tested.id) == sorted(DOCUMENTS.id[DOCUMENTS.split != "reference"])
    assert not any(set(split.train.link) & set(split.test.link) for split in splits)


def test_subsets_of_links_are_nested_and_withheld_translations_leave():
    small, large = (keep_links(UNSPLIT, count, "en", "de", 0) for count in (10, 40))
    assert [count_links(each, "en", "de") for each in (small, large)] == [10, 40]
    assert set(small.id) < set(large.id)
    assert (small.lang == "en").sum() == 160
    assert set(small.link[small.lang == "ru"]) <= set(small.link[small.lang == "de"])
    assert set(small.id) != set(keep_links(UNSPLIT, 10, "en", "de", 1).id)


def test_mistakes_are_named():
    with pytest.raises(CrosstopicError, match="row 0: the split 'tset'"):
        given_split(DOCUMENTS.assign(split="tset"))
    with pytest.raises(CrosstopicError, match="no training document"):
        given_split(DOCUMENTS.assign(split="test"))
    with pytest.raises(CrosstopicError, match=r"links=999, but .* en-de links"):
        keep_links(UNSPLIT, 999, "en", "de", 0)
    with pytest.warns(LeakageWarning, match="join training documents with held-out"):
        split = given_split(DOCUMENTS.assign(split=DOCUMENTS.lang.map({"de": "test"})))
    assert not split.test.link.isin(split.train.link.dropna()).any()
    with pytest.warns(LeakageWarning, match="in the training set too"):
        given_split(UNSPLIT, reference=UNSPLIT[UNSPLIT.link < "synthetic-010"])
