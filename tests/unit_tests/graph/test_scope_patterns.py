import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_octopus import Capability, Octopus, Scope
from langchain_octopus.errors import ConfigurationError
from tests.support.chat import call

NAMES = {"book_taxi", "cancel_ride", "get_weather"}
REQUEST = "Book a taxi. Cancel the ride. Get the weather."
SCOPES = [
    (Scope(tools=["taxi/*"]), {"book_taxi", "cancel_ride"}),
    (Scope(tools=["book_*", "web/get_weather"]), {"book_taxi", "get_weather"}),
    (Scope(exclude=["*CANCEL*"]), {"book_taxi", "get_weather"}),
    (Scope(tools=["taxi/*", "cancel_ride"], exclude=["cancel_*"]), {"book_taxi"}),
    (Scope(sources=["web"], tools=["*"]), {"get_weather"}),
    (Scope(tools=[]), set()),
    (Scope(exclude=[]), NAMES),
]


def tool(key, name=None, source=None, bound=""):
    prefix, _, rest = key.partition("/")
    name = name or rest
    return Capability(
        capability_id=key, source_id=source or prefix, name=name, bound_name=bound or name
    )


@pytest.mark.parametrize(("scope", "allowed"), SCOPES)
async def test_patterns_limit_what_is_bound_found_and_run(start, ran, scope, allowed):
    chat = start(scope=scope)

    offered = await chat.say(REQUEST, call("find_tools", query=REQUEST), *map(call, NAMES))

    assert NAMES & set(offered) == allowed
    assert {name for name in NAMES if name in chat.results[0].text} == allowed
    assert set(ran) == allowed


@pytest.mark.parametrize(("scope", "allowed"), SCOPES)
def test_patterns_limit_the_retriever_and_octopus(index, scope, allowed):
    documents = index.as_retriever(scope=scope, k=100).invoke(REQUEST)
    urls = ["https://taxi.example/mcp"]
    whole = Octopus(index).retrieve(REQUEST, scope=scope)
    narrowed = Octopus(index).retrieve(REQUEST, scope=scope, allowed_mcp_urls=urls)

    assert NAMES & {document.metadata["name"] for document in documents} == allowed
    assert NAMES & {each["name"] for each in whole} == allowed
    assert NAMES & {each["name"] for each in narrowed} == allowed - {"get_weather"}


async def test_a_new_pattern_takes_a_tool_out_of_a_conversation(start, ran):
    chat = start(
        scope=lambda runtime: Scope(exclude=runtime.context["exclude"]),
        always_include=["book_taxi"],
    )
    assert "book_taxi" in await chat.say("Book a taxi", context={"exclude": []})

    offered = await chat.say("Another taxi", call("book_taxi"), context={"exclude": ["book_*"]})

    assert ("book_taxi" in offered, ran) == (False, [])


def test_a_name_does_not_bring_a_tool_into_another_sources_pattern(index_of):
    records = [
        {"source_id": "git", "name": "log"},
        {"source_id": "other", "name": "git/x"},
        {"name": "git/y"},
        {"source_id": "other", "name": "git/z", "capability_id": "git/z"},
    ]
    index = index_of([record | {"description": "Show the history."} for record in records])

    def found(*patterns):
        retriever = index.as_retriever(scope=Scope(tools=patterns), k=10)
        return {document.id for document in retriever.invoke("history")}

    assert found("git/*") == {"git/log"}
    assert found("other/git/*", "git/y") == {"other/git/x", "git/y"}


@pytest.mark.parametrize(
    ("pattern", "capability", "included", "excluded"),
    [
        ("*delete*", tool("fs/DeleteFile"), False, True),
        ("*delete*", tool("fs/ｄｅｌｅｔｅ"), False, True),
        ("*delete*", tool("fs/x\ndelete\n"), True, True),
        ("git/*", tool("Git/log"), False, True),
        ("git/*", tool("github/log"), False, False),
        ("git/*", tool("GIT__LOG", "log", "git"), False, True),
        ("git/*", tool("git/log", "log", "python"), True, True),
        ("log", tool("git/log"), True, True),
        ("log", tool("git/logs"), False, False),
        ("git_l?g", tool("git/log", bound="git_log"), True, True),
        ("db/get[0]", tool("db/get[0]"), True, True),
        ("db[prod]/*", tool("db[prod]/drop"), True, True),
        ("[gs]et_*", tool("db/set_row"), True, True),
        ("[!a-z]*", tool("db/Drop"), True, True),
        ("stra?e", tool("map/straße"), True, True),
        ("a.b", tool("db/axb"), False, False),
        ("", tool("db/drop"), False, False),
        ("*a" * 50 + "b", tool("db/" + "a" * 500), False, False),
    ],
    ids=lambda value: ascii(getattr(value, "capability_id", value))[:20],
)
def test_what_a_pattern_matches(pattern, capability, included, excluded):
    assert Scope(tools=[pattern]).allows(capability) is included
    assert Scope(exclude=[pattern]).allows(capability) is not excluded


@given(*[st.text("aZß/*?[]!^-\\&|~(\n", max_size=8)] * 2)
def test_any_text_is_a_pattern_and_exclude_wins(pattern, name):
    capability = tool(f"a/{name}")

    assert Scope(tools=[capability.capability_id]).allows(capability)
    assert not Scope(exclude=[capability.capability_id]).allows(capability)
    assert not Scope(tools=[pattern], exclude=[pattern]).allows(capability)


@pytest.mark.parametrize("field", ["tools", "exclude"])
@pytest.mark.parametrize("value", ["git/*", [None], 7])
def test_patterns_come_as_a_list_of_strings(field, value):
    with pytest.raises(ConfigurationError, match=f"{field}=.*list of strings"):
        Scope(**{field: value})


def test_fingerprints_that_checkpoints_hold_are_unchanged():
    limited = Scope(["https://a.example/mcp"], ["a"], True, "acme")

    assert Scope().fingerprint == Scope(exclude=[]).fingerprint == "9614fb8e8f5cf289dcb466cf"
    assert limited.fingerprint == "db5faf785c9bf321f4b948eb"


def test_patterns_tell_scopes_apart():
    scopes = [Scope(), Scope(tools=[]), Scope(tools=["a"]), Scope(exclude=["a"])]

    assert len({scope.fingerprint for scope in scopes}) == len(set(scopes)) == 4
    assert [scope.is_open for scope in scopes] == [True, False, False, False]
    assert Scope(exclude=[]).is_open
    assert Scope(tools=["a", "b"]).fingerprint == Scope(tools=("b", "a")).fingerprint
    assert repr(Scope(tools=["b", "a"], exclude=["c"])).endswith("tools=['a', 'b'], exclude=['c'])")


def test_a_sources_id_as_a_pattern_is_warned_of(start, caplog):
    start(scope=Scope(tools=["taxi/*"], exclude=["*delete*"]))
    assert not caplog.text
    start(scope=Scope(exclude=["mail"]))
    assert "write 'mail/*'" in caplog.text


@pytest.mark.parametrize(
    ("scope", "warning"),
    [
        (Scope(exclude=["delete"]), "as '*delete*' would"),
        (Scope(tools=["Taxi/*"]), "spelling and its case"),
        (Scope(sources=["txai"]), "No tool has the source 'txai'"),
    ],
)
def test_a_limit_that_matches_nothing_is_warned_of(start, caplog, scope, warning):
    start(scope=Scope(sources=["taxi"], tools=["book_taxi"], exclude=["Send_Email"]))
    assert not caplog.text
    start(scope=scope)
    assert warning in caplog.text
