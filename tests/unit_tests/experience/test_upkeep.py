from datetime import timedelta

from langchain_octopus import Experience
from langchain_octopus.experience.record import RAN, REPORTED
from langchain_octopus.experience.record_store import ROOT
from langchain_octopus.experience.tool_use import ToolUse
from tests.support.studio import studio_tools
from tests.unit_tests.experience.conftest import (
    CLAY,
    DOOR,
    SLANG,
    TAXI,
    part,
    select,
    stored,
    weights,
)


def test_a_record_fades_and_is_then_pruned(experience, days):
    experience.record(SLANG, [CLAY])
    fresh = part(select(experience, SLANG), CLAY)
    days(60)
    assert 0 < part(select(experience, SLANG), CLAY) < fresh
    assert experience.prune() == 0
    days(240)
    assert CLAY not in select(experience, SLANG).tools
    assert experience.prune() == 1


def test_a_near_duplicate_reinforces_what_is_left(experience, store, days):
    experience.record(SLANG, [CLAY])
    days(30)
    experience.record(f"{SLANG.lower()}.", [CLAY])
    assert weights(store) == [(CLAY, 1.5 * REPORTED)]
    experience.record("Buy more porcelain", [CLAY])
    assert len(stored(store)) == 2


def test_the_hosts_last_word_settles_a_contradiction(experience, store):
    for success in (True, True, False):
        experience.record(SLANG, [CLAY], success=success)
    assert weights(store) == [(CLAY, -REPORTED)]
    assert CLAY not in select(experience, SLANG).tools
    experience.record(SLANG, [CLAY])
    assert CLAY in select(experience, SLANG).tools


def test_one_error_does_not_undo_many_successes_but_several_do(experience):
    for weight in [RAN] * 6 + [-RAN]:
        experience.observe(ToolUse(SLANG, [CLAY], weight), None)
    assert experience.stats().failures == 0
    for _ in range(2):
        experience.observe(ToolUse(SLANG, [CLAY], -RAN), None)
    assert experience.stats().failures == 1


def test_the_cap_drops_a_tenants_weakest(index, store, days):
    with Experience(index, store, max_records=2) as experience:
        experience.record(SLANG, [CLAY], tenant="other")
        for key in (CLAY, TAXI, DOOR):
            days(1)
            experience.record(SLANG, [key])
        assert experience.stats(tenant=None).tools == {TAXI: 1, DOOR: 1}
    assert len(stored(store)) == 3


def test_forgetting_takes_a_bound_name_as_recording_does(experience):
    experience.record(SLANG, ["order_clay"])
    assert experience.forget(capability_id="order_clay") == 1


def test_forgetting_by_tenant_tool_and_age(experience, store, days):
    experience.record(SLANG, [CLAY], tenant="a")
    days(10)
    for tenant in "abc":
        experience.record("Open up and call a cab", [DOOR, TAXI], tenant=tenant)
    stats = experience.stats()
    assert (stats.records, stats.tenants, stats.tools) == (7, 3, {DOOR: 3, TAXI: 3, CLAY: 1})

    assert experience.forget(tenant="b", older_than=timedelta(days=5)) == 0
    assert experience.forget(older_than=timedelta(days=5)) == 1
    assert experience.forget(tenant="b") == 2
    assert experience.forget(capability_id=DOOR) == 2
    assert DOOR not in str(store.search((ROOT,), limit=100))
    assert experience.forget(older_than=timedelta(0)) == 2
    assert stored(store) == []


def test_prune_merges_what_workers_wrote_unaware_of_each_other(index, experience, store):
    experience.record(SLANG, [CLAY])
    (item,) = (i for i in store.search((ROOT,)) if i.namespace[-1] == "records")
    store.put(item.namespace, "twin", item.value)
    with Experience(index, store) as other:
        assert other.prune() == 1
    assert weights(store) == [(CLAY, 2 * REPORTED)]


def test_the_build_records_a_removed_tool_stop_counting(experience, index_of, store):
    experience.record(SLANG, [CLAY, DOOR])
    smaller = index_of([tool for tool in studio_tools() if tool.name != "order_clay"])
    with Experience(smaller, store) as later:
        assert "order_clay" not in str(select(later, SLANG))
        assert later.linked(DOOR) == {}
        assert (later.stats().dormant, later.prune(), later.stats().tools) == (1, 1, {DOOR: 1})
