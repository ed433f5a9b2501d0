import pytest


@pytest.fixture
def given(monkeypatch, folder):
    """The options that reach the MCP server, which is not started."""
    options = {}
    monkeypatch.setattr("langchain_octopus.serve.serve_mcp", lambda _, **kw: options.update(kw))
    return options


def test_patterns_reach_the_scope(ask, given):
    patterns = "--tool", "mail/*", "--tool", "get_*", "--exclude", "billing/*"

    assert ask("serve", "--mcp", *patterns)["tool_count"] == 15
    assert (given["scope"].tools, given["scope"].exclude) == ({"mail/*", "get_*"}, {"billing/*"})


def test_the_threshold_and_experience_reach_the_server(run, given):
    run("serve", "--mcp", "--min-probability", 0.25, "--experience")

    assert given["policy"].min_probability == 0.25
    assert given["experience"].index.capabilities
    assert given["scope"].is_open


@pytest.mark.parametrize("option", ["--tool", "--exclude"])
def test_the_http_api_takes_patterns_only_from_requests(run, monkeypatch, option):
    monkeypatch.setattr("langchain_octopus.serve.serve_http", None)

    assert "need --mcp" in run("serve", option, "mail/*", code=2).stderr
