import pytest

from langchain_octopus import OctopusIndex
from langchain_octopus.sources import McpRegistrySource
from tests.servers import call, http_shop, listening, scripted
from tests.support.service import Raw


@pytest.fixture(scope="module")
def shop():
    with listening() as listener, http_shop(listener) as url:
        yield url


def entry(name, url, meta=(), **remote):
    return {
        "server": {"name": name, "remotes": [{"type": "streamable-http", "url": url, **remote}]},
        "_meta": {"io.modelcontextprotocol.registry/official": {"status": "active", **dict(meta)}},
    }


@pytest.mark.parametrize("path", ["", "/v0.1/", "/v0.1/servers"])
async def test_the_official_api(serve, shop, path):
    first = [entry("gone", shop, {"status": "deleted"}), entry("a/b", shop, {"isLatest": False})]
    second = [entry("a/b", shop + "/mcp"), entry("needy", shop + "/{tenant}/mcp")]
    registry = serve({"servers": first, "metadata": {"nextCursor": "c"}}, {"servers": second})
    result = await McpRegistrySource(registry.url + path).discover()
    assert (result.successful_sources, list(result.failed_sources)) == (["a/b"], ["needy"])
    assert registry.requests[1].path == "/v0.1/servers"
    assert registry.requests[1].query == {"version": "latest", "limit": "100", "cursor": "c"}


async def test_nothing_is_launched_expanded_or_leaked(serve, shop, index_of, tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "hunter2")
    header = {"name": "Authorization", "value": "${PRIVATE}"}
    items = [
        {"name": "local", **scripted(JOURNAL=str(tmp_path / "journal"))},
        {"server": {"name": "package", "packages": [{"identifier": "x"}]}},
        {"name": "plain", "url": shop + "/sse"},
        entry("nosy", shop + "/mcp", headers=[header]),
    ]
    index = index_of(McpRegistrySource(serve({"items": items}).url, headers={"Authorization": "k"}))
    assert not (await index.create()).failed_sources
    assert index.get_tool("plain/whoami").invoke(call()).text == "nobody"
    assert index.get_tool("nosy/whoami").invoke(call()).text == "${PRIVATE}"
    assert not (tmp_path / "journal").exists()


async def test_fields_include_and_removal(serve, shop, index_of):
    a, b, c = ({"slug": name, "at": {"href": shop + "/mcp"}} for name in ("a1", "a2", "b"))
    registry, fields = serve({"data": [a, b, c]}), {"name": "slug", "url": "at.href"}
    index = index_of(McpRegistrySource(registry.url + "/list", fields=fields, include=["a*"]))
    assert (await index.create()).tool_count == 8
    registry.answers[:] = [{"data": [a], "next_cursor": "2"}, Raw(403)]
    report = await index.update()
    assert (report.removed, len(report.failed_sources)) == ([], 1)
    registry.answers[:] = [{"data": [{"moved": 1}]}]
    assert (await index.update()).removed == []
    registry.answers[:] = [{"data": [a]}]
    assert {key[:2] for key in (await index.update()).removed} == {"a2"}


@pytest.mark.parametrize("secret", [False, True])
async def test_a_stored_index_runs_tools(serve, shop, index_of, tmp_path, secret):
    declared = {"team": {"isSecret": secret, "default": "potters"}}
    registry = serve({"servers": [entry("s", shop + "/{team}/mcp", variables=declared)]})
    options = {"server_headers": lambda name: {"Authorization": name}} if secret else {}
    options["variables"] = {"s": {"team": "hunter2"}}
    await index_of(McpRegistrySource(registry.url, **options), index_path=tmp_path).create()
    index = index_of(McpRegistrySource(registry.url, **options), index_path=tmp_path)
    tool = index.get_tool("s/whoami")
    assert ("hunter2" in str(index.capabilities), len(registry.requests)) == (not secret, 1)
    assert (await tool.ainvoke(call())).text == ("s" if secret else "nobody")
    assert len(registry.requests) == 1 + secret


async def test_from_mcp_registry_stores_untrusted_tools_that_run(serve, shop, embeddings, tmp_path):
    registry = serve({"servers": [entry("shop", shop + "/mcp")]})
    options = {"index_path": tmp_path, "embedding_provider": embeddings}
    headers = {"Authorization": "registry-key"}
    with OctopusIndex.from_mcp_registry(registry.url, headers=headers, **options) as index:
        await index.create()
        assert (await index.get_tool("shop/whoami").ainvoke(call())).text == "nobody"

    assert registry.requests[0].headers["Authorization"] == "registry-key"
    assert {c.trusted for c in OctopusIndex.load(**options).capabilities} == {False}


async def test_a_list_that_may_go_on_removes_no_server(serve, shop, index_of):
    a, b = (entry(name, shop + "/mcp") for name in "ab")
    registry = serve({"servers": [a], "nextPageToken": "2"}, {"servers": [b]})
    index = index_of(McpRegistrySource(registry.url, source_id="r"))
    assert (await index.create()).tool_count == 8
    registry.answers[:] = [{"servers": [a], "metadata": {"count": 1, "resume": "b"}}]
    report = await index.update()
    assert (report.removed, "'metadata.resume'" in report.failed_sources["r"]) == ([], True)
