"""The paper's findings on English and German package descriptions, with short chains."""

import numpy as np
import pytest

from crosstopic.analysis import (
    adaptation,
    coherence,
    cvl_monitor,
    monitor,
    transfer,
    transfer_verdict,
)
from crosstopic.corpus import Corpus, read_documents
from crosstopic.inference import fit
from crosstopic.models import LDA, PLTM

PAPER = {"alpha": 1.0, "beta": 0.01}
OPTIONS = {"num_sweeps": 200, "num_chains": 1}


@pytest.fixture(scope="module")
def splits(data_dir):
    folder = data_dir / "corpora" / "debian-descriptions"
    return dict(
        list(read_documents(folder / "en.jsonl.gz", folder / "de.jsonl.gz").groupby("split"))
    )


@pytest.fixture(scope="module")
def corpus(splits):
    return Corpus(splits["train"], min_df=2)


@pytest.fixture(scope="module")
def reference(corpus, splits):
    return corpus.encode(splits["reference"])


@pytest.fixture(scope="module")
def linked(corpus, reference):
    cnpmi = monitor(lambda each: coherence(each, reference), sweeps=[10, 30, 200])
    return fit(PLTM(50, **PAPER), corpus, init="random", monitors=[cvl_monitor(), cnpmi], **OPTIONS)


@pytest.fixture(scope="module")
def unlinked(corpus):
    return fit(LDA(50, **PAPER), corpus, **OPTIONS)


def test_cvl_falls_as_cnpmi_rises(linked, reference):
    trace = linked.trace.isel(chain=0).dropna("draw")
    assert (np.diff(trace.cvl) < 0).all() and (np.diff(trace.cnpmi) > 0).all()
    table = coherence(linked, reference, transfer(linked))
    assert table.cvl.corr(table.cnpmi) < 0


def test_a_classifier_carries_over_with_links(linked, unlinked, splits):
    with_links, without = (
        adaptation(result, splits["test"], labels=["games", "sound", "net"], chain=0)
        for result in (linked, unlinked)
    )
    assert with_links.target_risk < 0.12
    assert with_links.joint_risk < without.joint_risk


def test_only_true_links_transfer(linked, unlinked, splits, reference):
    rows = splits["train"].copy()
    german = rows.lang == "de"
    rows.loc[german, "link"] = np.random.default_rng(0).permutation(rows.link[german].to_numpy())
    permuted = fit(PLTM(50, **PAPER), Corpus(rows, min_df=2), **OPTIONS)
    found = [transfer_verdict(each, documents=reference) for each in (linked, unlinked, permuted)]
    assert [each.verdict for each in found] == ["transfer", "no transfer", "no transfer"]
