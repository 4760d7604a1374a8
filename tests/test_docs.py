"""The manual's figures come from the benchmarks' results, and its links lead somewhere."""

import json
import re

import pytest

from benchmarks.tables.fill import BLOCK, BLOCKS, ROOT, filled, pages

each_page = pytest.mark.parametrize("page", sorted(pages()), ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_figures_are_up_to_date(page):
    text = page.read_text(encoding="utf-8")
    assert text == filled(text), "Run `python -m benchmarks.tables`."
    assert len(BLOCK.findall(text)) == text.count("<!-- figures") == text.count("<!-- end")


def test_each_table_stands_once():
    assert sorted(match[2] for page in pages() for match in BLOCK.finditer(prose(page))) == sorted(BLOCKS)


def test_a_new_result_replaces_the_table_and_the_hardware(tmp_path):
    figures = [{"data": "spaces", "train_s": 12.4, "convert_s": 3.0}]
    (tmp_path / "defaults.json").write_text(json.dumps({"cpu": "a Pi 5", "cores": 4, "figures": figures}))
    text = filled("Before.\n<!-- figures: training_time -->\nstale\n<!-- end -->\nAfter.\n", tmp_path)
    assert "| parking | 12 | 3 |" in re.sub(" +", " ", text) and "4 cores of a Pi 5" in text
    assert "stale" not in text and text.startswith("Before.\n") and text.endswith("<!-- end -->\nAfter.\n")


@each_page
def test_relative_links_and_their_anchors_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []
