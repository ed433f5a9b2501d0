"""When a change of the tools array is worth the cache that it discards."""

import pytest
from langchain_core.messages import AIMessage

from langchain_octopus import SelectionPolicy
from tests.support.chat import call

LONG_REPLY = "The glaze is ready. " * 20_000
SIDE_WISH = "Reserve the kiln again, and is it going to be warm"


@pytest.fixture
def sync():
    return True


def counted(tokens):
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return AIMessage("Done.", usage_metadata=usage)


async def changes(chat, reply, request):
    before = await chat.say("Reserve the kiln", reply)
    return await chat.say(request) != before


@pytest.mark.parametrize("reply", [LONG_REPLY, counted(100_000)], ids=["estimated", "counted"])
async def test_a_doubtful_tool_is_added_early_and_not_late(start, reply):
    assert await changes(start(), "Done.", SIDE_WISH)
    assert not await changes(start(), reply, SIDE_WISH)


async def test_a_new_subject_gets_its_tools_however_late(start):
    chat = start()
    await chat.say("Reserve the kiln", LONG_REPLY)
    assert "book_taxi" in await chat.say("Book a taxi")


@pytest.mark.parametrize(
    ("plan", "is_bound"),
    [
        ("Next I'll translate the care sheet.", True),
        ("Let me reserve it, then translate the care sheet.", True),
        ("Let me translate that into a booking.", False),
    ],
)
async def test_only_a_step_that_lies_ahead_is_worth_a_late_change(start, plan, is_bound):
    chat = start()
    await chat.say("Hello", LONG_REPLY)
    await chat.say("Reserve the kiln", call("reserve_kiln").model_copy(update={"content": plan}))
    assert ("translate_text" in chat.model.offered[-1]) == is_bound


async def test_what_was_passed_over_comes_with_the_change_that_a_search_forces(start):
    chat = start()
    before = await chat.say("Reserve the kiln", LONG_REPLY)
    assert await chat.say(SIDE_WISH, call("find_tools", query="play music")) == before
    assert {"play_music", "get_weather"} <= set(chat.model.offered[-1]) - set(before)


async def test_past_calls_do_not_crowd_out_an_announced_step(start):
    chat = start(policy=SelectionPolicy(max_active=5))
    names = ("list_expenses", "order_clay", "print_label", "dim_lights", "book_taxi", "get_payslip")
    *earlier, last = map(call, names)
    plan = last.model_copy(update={"content": "Next I'll see how warm it is outside."})
    await chat.say("Do the Monday routine", *earlier, plan)
    assert "get_weather" in chat.model.offered[-1]
