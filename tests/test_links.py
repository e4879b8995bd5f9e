"""Every relative link of the manual, and every page that the source names, leads somewhere."""

import importlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = ("analysis", "benchmarks", "cli", "corpus", "examples", "inference", "models")
FENCE = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    titles = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).strip().lower().replace(" ", "-") for title in titles}


def is_public(name):
    """Tell whether the API reference, whose anchors are dotted names, holds this one."""
    modules = re.findall(r"^::: (\S+)", prose(ROOT / "docs" / "api.md"), re.MULTILINE)
    module, _, member = name.rpartition(".")
    return name in modules or (
        module in modules and member in importlib.import_module(module).__all__
    )


def leads_somewhere(link, folder, own=None):
    name, _, anchor = link.partition("#")
    target = folder / name if name else own
    if not target.exists() or not anchor:
        return target.exists()
    return is_public(anchor) if target.name == "api.md" else anchor in anchors(target)


def test_the_manuals_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)\s]+)", prose(page))
        if not re.match(r"[a-z]+:", link)
    ]
    assert len(links) > len(PAGES)
    broken = [
        f"{page.name}: {link}"
        for page, link in links
        if not leads_somewhere(link, page.parent, page)
    ]
    assert not broken


def test_the_pages_that_the_source_names_exist():
    named = [
        (path, link)
        for folder in SOURCES
        for path in sorted((ROOT / folder).rglob("*"))
        if path.suffix in (".py", ".html", ".js")
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text(encoding="utf-8"))
    ]
    assert named
    broken = [f"{path}: {link}" for path, link in named if not leads_somewhere(link, ROOT)]
    assert not broken


def test_a_missing_page_heading_or_name_is_noticed():
    for link in ("none.md", "models.md#none", "api.md#crosstopic.corpus.Nothing"):
        assert not leads_somewhere(link, ROOT / "docs")
