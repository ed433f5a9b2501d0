import re

import pytest

import langchain_octopus
from tests.support.docs import NEEDS_TORCH, PAGES, ROOT, python_blocks, run_page

RUNNABLE = [page for page in PAGES if python_blocks(page) and page != NEEDS_TORCH]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_examples_run(page, shared_default_model, tmp_path, monkeypatch):
    names = run_page(page, tmp_path, monkeypatch)
    if index := names.get("index"):
        index.close()
    assert any(type(value).__module__.startswith("langchain_octopus") for value in names.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page_and_the_reference_every_name():
    readme, reference = (
        (ROOT / "README.md").read_text("utf-8"),
        (ROOT / "docs/api.md").read_text("utf-8"),
    )
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    assert [name for name in langchain_octopus.__all__ if f"`{name}" not in reference] == []
