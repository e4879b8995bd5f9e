"""The folders on disk are those that get installed, and none grows too large."""

import tomllib
from collections import Counter
from pathlib import Path

from quick import QUICK

ROOT = Path(__file__).parents[1]
LAYERS = ("cli", "analysis", "inference", "models", "corpus")
MODULES = [path.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]


def test_every_folder_of_modules_is_installed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    on_disk = {".".join(["crosstopic", *path.parent.parts]) for path in MODULES}
    assert set(project["tool"]["setuptools"]["packages"]) == on_disk


def test_no_folder_holds_more_than_15_modules():
    sizes = Counter(path.parent for path in MODULES if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > 15} == {}


def test_the_quick_tests_exist_and_reach_every_layer():
    files = [path.relative_to(ROOT) for path in (ROOT / "tests").rglob("test_*.py")]
    found = {name: [path for path in files if path.match(name)] for name in QUICK}
    assert [name for name, paths in found.items() if not paths] == []
    assert {path.parts[1] for paths in found.values() for path in paths} >= set(LAYERS)
