"""The manual's queries and links work, and its generated pages are current."""

import re
import runpy

import pytest
from product.manual import PAGES, ROOT, blocks

import slackwater


def test_documented_queries_run(demo):
    answers = [slackwater.sql(query, home=demo.home) for query in blocks("sql").values()]
    assert sum(not answer.is_empty() for answer in answers) >= 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/make_reference.py"))["pages"]().items():
        assert path.read_text() == text, "run `uv run python docs/make_reference.py`"


def test_every_call_is_typed_and_documented():
    declared = (ROOT / "src/slackwater/__init__.py").read_text()
    listed = (ROOT / "docs/python.md").read_text()
    for name in dir(slackwater):
        assert getattr(slackwater, name).__doc__, name
        assert f"import {name} as {name}" in declared and f"`{name}`" in listed
