"""The memory check sees what the process may use, and not only what the machine has."""

import sys

import psutil
import pytest

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.arrays import checks

MB = 10**6
LAYOUTS = {
    "cgroups 2": ("0::/job/step", "", "memory.max", "anon", "max"),
    "cgroups 1": ("4:memory:/job/step", "memory", "memory.limit_in_bytes", "total_rss", 2**63),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_a_group_above_the_process_leaves_is_usable(layout, tmp_path, monkeypatch):
    line, controller, limit, figure, unlimited = LAYOUTS[layout]
    (tmp_path / "own").write_text(f"1:cpu:/\n{line}\n")
    job = tmp_path / controller / "job"
    (job / "step").mkdir(parents=True)
    (job / "step" / limit).write_text(f"{unlimited}\n")
    (job / limit).write_text(f"{300 * MB}\n")
    (job / "memory.stat").write_text(f"file {90 * MB}\n{figure} {200 * MB}\n")
    monkeypatch.setattr(checks, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(checks, "_GROUPS", tmp_path)
    assert checks.usable_bytes() == 100 * MB
    checks.require_memory(99 * MB, "this")
    with pytest.raises(CrosstopicError, match=r"this needs about 0\.20 GB .* only 0\.10 GB"):
        checks.require_memory(200 * MB, "this")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("name", "figure"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_what_ulimit_leaves_is_usable(name, figure):
    process, kind = psutil.Process(), getattr(psutil, name)
    before = process.rlimit(kind)
    process.rlimit(kind, (getattr(process.memory_info(), figure) + 500 * MB, before[1]))
    try:
        assert 250 * MB < checks.usable_bytes() < 500 * MB
    finally:
        process.rlimit(kind, before)
