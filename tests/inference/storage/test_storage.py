"""Saved fits: whole or refused, and never half written."""

import errno
import io
import json
import os
import stat
import sys
import zipfile
from concurrent import futures
from functools import partial

import numpy as np
import numpyro.distributions as dist
import pytest
import tiny
from tiny_cases import DIAMOND, PAIR

from crosstopic.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.internal import reserved
from crosstopic.inference import fit, load
from crosstopic.inference.storage.schema import VERSION
from crosstopic.models import LDA, MLSLDA, SoftLink

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
CORPUS = tiny.corpus("en#1=1: a b c", "de#1=2: x y", "en=4: b", "de: y x")
MODELS = {"forest": MLSLDA(2, DIAMOND, alpha=dist.Gamma(2.0, 2.0)), "soft": SoftLink(2, PAIR)}


@pytest.fixture(scope="module")
def result():
    return fit(MODELS["forest"], CORPUS, num_sweeps=10, num_chains=1)


@pytest.fixture
def path(result, tmp_path):
    result.save(tmp_path / "run.fit")
    return tmp_path / "run.fit"


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def as_bytes(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def is_refused(path):
    try:
        load(path)
    except CrosstopicError as error:
        assert str(path) in str(error) and "\n" not in str(error)
        return True
    return False


def test_a_saved_fit_holds_json_and_numbers_only(path):
    members = members_of(path)
    assert json.loads(members.pop("manifest.json"))["version"] == VERSION
    kinds = {np.load(io.BytesIO(data), allow_pickle=False).dtype.kind for data in members.values()}
    assert kinds <= set("biuf")


def test_what_is_no_fit_is_refused(path, tmp_path):
    whole = path.read_bytes()
    for data in (b"", b"lang,text\nen,a\n", whole[:30], whole[: len(whole) // 2], whole[:-1]):
        path.write_bytes(data)
        assert is_refused(path)
    for members in ({"notes.txt": "a"}, {"manifest.json": "[]"}, {"manifest.json": "{"}):
        rewrite(path, members)
        assert is_refused(path)
    assert is_refused(tmp_path) and is_refused(tmp_path / "absent")


def test_a_flipped_bit_is_refused_or_harmless(result, path):
    whole = path.read_bytes()
    for position in np.random.default_rng(0).choice(len(whole), 50, replace=False):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << position % 8
        path.write_bytes(damaged)
        if not is_refused(path):
            assert load(path).trace.identical(result.trace)
            assert load(path).log_joint == result.log_joint


def test_a_newer_format_asks_for_an_upgrade(path):
    members = members_of(path)
    manifest = {**json.loads(members["manifest.json"]), "version": 99, "structure": "new"}
    rewrite(path, {**members, "manifest.json": json.dumps(manifest)})
    with pytest.raises(CrosstopicError, match=r"newer crosstopic.*version 99.*upgrade"):
        load(path)


@pytest.mark.parametrize("name", MODELS)
def test_missing_short_and_out_of_range_arrays_are_refused(name, tmp_path):
    path = tmp_path / "fit"
    fit(MODELS[name], CORPUS, num_sweeps=10, num_chains=1).save(path)
    members, accepted = members_of(path), []
    for member in members:
        if member.startswith(("corpus/", "manifest")):  # the corpus has tests of its own
            continue
        values = np.load(io.BytesIO(members[member]))
        changes = {"missing": None, "longer": np.append(values, [1, 1]).astype(values.dtype)}
        if values.dtype.kind in "iu" and values.size:
            changes["fractions"] = values + 0.5
            for wrong in (-1, 2**32 + 1):
                changes[wrong] = np.append(values[:-1].astype(np.int64), wrong)
        for change, changed in changes.items():
            others = {each: data for each, data in members.items() if each != member}
            rewrite(path, others if changed is None else {**others, member: as_bytes(changed)})
            if not is_refused(path):
                accepted.append((member, change))
    assert accepted == []


@pytest.mark.parametrize(
    ("member", "values"),
    [
        ("chains/0/topics", np.full(8, 2)),
        ("chains/0/paths", np.zeros(8, int)),
        ("chains/0/values/0", np.array(-1.0)),
        ("chains/0/values/0", np.array(np.nan)),
        ("fixed/0", np.array(0.0)),
        ("groups", np.array([None] * 4)),
    ],
)
def test_values_that_do_not_fit_the_model_are_refused(path, member, values):
    members = members_of(path)
    assert f"{member}.npy" in members
    rewrite(path, {**members, f"{member}.npy": as_bytes(values)})
    assert is_refused(path)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_one_whole(result, path, monkeypatch, failure):
    def fail(_):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(CrosstopicError if isinstance(failure, OSError) else KeyboardInterrupt):
        result.resume(10).save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_saving_keeps_the_mode_and_clears_partial_files(result, path, monkeypatch):
    path.with_name(".run.fit.0123abcd.partial").write_text("left by a kill")
    for mode in (0o600, 0o664):
        path.chmod(mode)
        seen = []
        monkeypatch.setattr(os, "fsync", lambda file, seen=seen: seen.append(os.fstat(file)))
        result.save(path)
        assert seen[0].st_mode == path.stat().st_mode == stat.S_IFREG | mode
    assert list(path.parent.iterdir()) == [path]


def test_a_file_that_is_read_only_or_being_written_is_refused(result, path):
    before, longer = path.read_bytes(), result.resume(1)
    with reserved(path), futures.ThreadPoolExecutor(1) as pool:
        assert "another run is writing" in str(pool.submit(longer.save, path).exception())
    path.chmod(0o444)
    for write in (longer.save, lambda path: longer.resume(1, checkpoint=path)):
        with pytest.raises(CrosstopicError, match="read-only"):
            write(path)
    assert path.read_bytes() == before


def test_a_checkpoint_replaces_other_work_only_once_it_is_finished(result, path):
    def crash(chain):
        return {"countdown": 1 / (30 - chain.num_sweeps)}

    before, beside = path.read_bytes(), path.with_name("run.fit.unfinished")
    options = {"monitors": [crash], "checkpoint": path, "checkpoint_every": 12}
    other = fit(LDA(3), CORPUS, num_sweeps=10, num_chains=1)
    for run in (partial(fit, LDA(2), CORPUS, num_sweeps=40), partial(other.resume, 30)):
        with pytest.raises(ZeroDivisionError):
            run(**options)
        assert path.read_bytes() == before and load(beside).num_sweeps == 24
    load(beside).resume(16, checkpoint=path)
    assert load(path).num_topics == 3 and list(path.parent.iterdir()) == [path]

    result.save(path)
    with pytest.raises(ZeroDivisionError):
        load(path).resume(30, **options)
    assert load(path).num_sweeps == 24 and not beside.exists()  # its own file goes on in place

    path.write_text("lang,text")
    with pytest.raises(CrosstopicError, match="not a saved fit"):
        fit(LDA(2), CORPUS, checkpoint=path)


def test_saving_needs_a_file_in_a_folder(result, tmp_path):
    for target in (tmp_path, tmp_path / "absent" / "fit"):
        with pytest.raises(CrosstopicError, match=str(target)):
            result.save(target)


def test_own_text_functions_are_handed_back(tmp_path):
    texts = [{"lang": "en", "text": "cats dogs cats"}]
    result = fit(LDA(2), Corpus(texts, tokenizer=str.split), num_sweeps=1)
    result.save(tmp_path / "fit")
    with pytest.raises(CrosstopicError, match="tokenizer"):
        load(tmp_path / "fit").transform(texts)
    loaded = load(tmp_path / "fit", tokenizer=str.split)
    np.testing.assert_array_equal(loaded.transform(texts), result.transform(texts))
