"""Runs the Python blocks of a page in order, as a reader would."""

import json
import re
from pathlib import Path

from tests.servers import shop
from tests.support.chat import ScriptedModel
from tests.support.studio import studio_tools

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_TORCH = ROOT / "docs" / "embeddings.md"


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def run_page(page, folder, monkeypatch):
    """The names that the page defines, given a `model`, some `tools` and an mcp.json."""
    names = {"__name__": "__main__", "model": ScriptedModel(), "tools": studio_tools()}
    monkeypatch.chdir(folder)
    monkeypatch.setattr("langchain.chat_models.init_chat_model", lambda *_, **__: names["model"])
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": shop()}}))
    for number, block in enumerate(python_blocks(page), 1):
        exec(compile(block, f"{page.name}, block {number}", "exec"), names)
    return names
