"""The manual's links lead somewhere, and the README's figures are those of its results."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
README, RESULTS = ROOT / "README.md", ROOT / "docs" / "results.md"
MANUAL = sorted(ROOT.glob("docs/*.md"))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links(page):
    for target in re.findall(r"\]\((?!http)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [README, ROOT / "CHANGELOG.md", *MANUAL], ids=lambda p: p.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path)


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {path for path, _ in links(README)}


def test_the_code_names_only_pages_that_exist():
    sources = (path for top in ("ood_core", "ood_ui") for path in (ROOT / top).rglob("*.py"))
    code = " ".join(path.read_text(encoding="utf-8") for path in sources)
    assert {ROOT / name for name in re.findall(r"docs/[\w-]+\.md", code)} <= set(MANUAL)


def test_the_readme_quotes_the_results():
    quoted = re.findall(r"^(\| (?:`.*?`|mean)).*?( \| \d.*)$", prose(README), re.MULTILINE)
    assert quoted
    for name, figures in quoted:
        assert name + figures in prose(RESULTS)
