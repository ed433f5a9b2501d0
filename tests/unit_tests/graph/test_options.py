import pytest

from langchain_octopus import SelectionPolicy
from tests.support.chat import call
from tests.support.studio import studio_tools


async def test_nothing_is_embedded_until_something_new_is_said(start, watched):
    chat = start()
    await chat.say("Book a taxi", call("get_fare"), call("book_taxi"))
    await chat.send({"messages": []})
    await chat.say("thanks")
    assert len(chat.model.requests) == 5
    assert len(watched.queries) == 1


async def test_an_unused_tool_goes_after_ttl_turns(start):
    chat = start(policy=SelectionPolicy(ttl=2))
    await chat.say("Reserve the kiln", call("reserve_kiln"))
    turns = [await chat.say(text) for text in ("Book a taxi", "Play music", "Track my parcel")]
    assert ["reserve_kiln" in offered for offered in turns] == [True, True, False]


async def test_max_active_holds_on_every_call(start):
    chat = start(policy=SelectionPolicy(max_active=2), find_tools=False)
    await chat.say("Reserve the kiln", call("order_clay"), call("dim_lights"), call("get_fare"))
    assert "send_email" in await chat.say("Send an email")
    assert max(map(len, chat.model.offered)) == 2


async def test_max_per_intent(start):
    chat = start(policy=SelectionPolicy(max_per_intent=1), find_tools=False)
    assert await chat.say("Book a taxi") == ["book_taxi"]


async def test_text_is_read_from_content_blocks(start):
    blocks = [
        {"type": "image", "base64": "AAAA", "mime_type": "image/png"},
        {"type": "text", "text": "Book a taxi"},
    ]
    assert "book_taxi" in await start().say(blocks)


async def test_messages_sent_together_are_one_request(start):
    chat = start()
    await chat.send({"messages": [("user", "Book a taxi."), ("user", "Order clay.")]})
    assert {"book_taxi", "order_clay"} <= set(chat.model.offered[0])


async def test_find_tools_binds_what_it_finds(start, ran):
    chat = start()
    replies = call("find_tools", query="weather forecast"), call("get_weather")
    assert "get_weather" not in await chat.say("Reserve the kiln", *replies)
    assert "get_weather" in chat.results[0].text
    assert {"get_weather", "reserve_kiln"} <= set(chat.model.offered[1])
    assert ran == ["get_weather"]


async def test_find_tools_keeps_its_best_under_a_small_cap(start):
    chat = start(policy=SelectionPolicy(max_active=1))
    await chat.say("Reserve the kiln", call("find_tools", query="send an email"))
    assert chat.model.offered[1] == ["send_email", "find_tools"]


async def test_find_tools_survives_a_bad_query(start):
    chat = start()
    await chat.say("hello", call("find_tools", query=""), call("find_tools"))
    assert "No tool matches" in chat.results[0].text
    assert chat.results[1].status == "error"


async def test_find_tools_can_be_turned_off(start):
    chat = start(find_tools=False)
    assert "find_tools" not in await chat.say("Book a taxi", call("find_tools", query="kiln"))
    assert chat.results[0].status == "error"
    assert "find_tools" not in chat.results[0].text


@pytest.mark.parametrize("item", ["order_clay", "stock/order_clay", studio_tools()[20]])
async def test_always_include_a_catalog_tool_beyond_the_cap(start, item):
    chat = start(always_include=[item], policy=SelectionPolicy(max_active=1), find_tools=False)
    assert await chat.say("Book a taxi") == ["order_clay", "book_taxi"]
    assert (await chat.say("Order clay")).count("order_clay") == 1


async def test_always_include_a_tool_of_the_hosts(start):
    def spin_wheel():
        return "spinning"

    chat = start(always_include=[spin_wheel, {"type": "web_search"}])
    assert {"spin_wheel", "web_search"} <= set(await chat.say("hello", call("spin_wheel")))
    assert chat.results[0].text == "spinning"
