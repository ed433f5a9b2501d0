import json
import os
import shutil

import pytest
from typer.testing import CliRunner

from examples.demo import company
from langchain_octopus import OctopusIndex
from langchain_octopus.cli import app


@pytest.fixture(autouse=True)
def own_directories(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("OCTOPUS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr("platformdirs.user_data_dir", lambda name, **_: str(tmp_path / name))
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(shared_default_model):
    def run(*arguments, code=0, **options):
        result = CliRunner().invoke(
            app, list(map(str, arguments)), catch_exceptions=False, **options
        )
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def ask(run):
    return lambda *arguments, **options: json.loads(run(*arguments, "--json", **options).stdout)


@pytest.fixture
def write(tmp_path):
    def write(name, value):
        (tmp_path / name).write_text(json.dumps(value))
        return name

    return write


@pytest.fixture(scope="session")
def built(tmp_path_factory, embeddings):
    path = tmp_path_factory.mktemp("index")
    OctopusIndex.from_tools(company.records("mail", "billing"), path, embedding_provider=embeddings)
    return path


@pytest.fixture
def folder(built, tmp_path):
    """The default index, holding the demo's mail and billing tools."""
    return shutil.copytree(built, tmp_path / "langchain-octopus" / "index")
