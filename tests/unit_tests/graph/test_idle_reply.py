from langchain_octopus import SelectionPolicy


async def test_a_reply_that_offers_nothing_binds_and_renews_nothing(start):
    chat = start(policy=SelectionPolicy(ttl=1))
    await chat.say("Book a taxi", "Done.")
    assert "github_merge_pull_request" not in await chat.say("Order clay", "Done.")
    assert "book_taxi" not in await chat.say("Play music")
