"""Requests that bring long lists of URLs, or many tenants."""

import threading

import pytest

from langchain_octopus import Octopus, Scope
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.graph.settings import sources_in

KILN = "https://kiln.example/mcp"


def urls(count):
    return [KILN, *(f"https://h{n}.example/mcp?key=hunter2" for n in range(count - 1))]


async def test_urls_are_taken_up_to_the_limit_and_refused_above_it(index):
    octopus = Octopus(index)
    tools = octopus.retrieve("Reserve the kiln", allowed_mcp_urls=urls(10_000))
    assert {tool["source_id"] for tool in tools} == {"kiln"}

    with pytest.raises(ConfigurationError, match=r"^allowed_mcp_urls .* 10,000 URLs, not 45,000"):
        await octopus.aretrieve_result("Reserve the kiln", allowed_mcp_urls=urls(45_000))
    with pytest.raises(ConfigurationError, match="at most 10,000") as caught:
        Scope(mcp_urls=urls(10_001))
    assert "hunter2" not in str(caught.value)
    assert octopus.get_session()["turn"] == 1


async def test_urls_are_read_off_the_event_loop(index):
    readers = []

    class Urls(list):
        def __iter__(self):
            readers.append(threading.current_thread())
            return super().__iter__()

    await Octopus(index).aretrieve_result("Reserve the kiln", allowed_mcp_urls=Urls([KILN]))
    assert readers
    assert threading.current_thread() not in readers


def test_tenants_with_the_same_limits_share_what_is_cached(index):
    snapshot = index.snapshot()
    scopes = [Scope(mcp_urls=[KILN], exclude=["*x"], tenant=str(n)) for n in range(200)]

    for cached in snapshot.rows_allowed, lambda scope: sources_in(snapshot, scope):
        first = cached(scopes[0])
        assert all(cached(scope) is first for scope in scopes)
        assert cached(Scope(sources=["taxi"], tenant="0")) is not first
    assert scopes[0] != scopes[1]
    assert scopes[0].tenant == "0"


def test_a_subclass_that_goes_by_the_tenant_shares_nothing(index):
    class OwnSource(Scope):
        def allows(self, capability):
            return capability.source_id == self.tenant

    for tenant in "kiln", "taxi":
        scope = OwnSource(tenant=tenant)
        tools = Octopus(index).retrieve("Reserve the kiln and book a taxi", scope=scope)
        assert {tool["source_id"] for tool in tools} == {tenant}
