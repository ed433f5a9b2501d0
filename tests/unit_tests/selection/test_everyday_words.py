"""Requests as people put them, which once went wrong."""

import pytest
from langchain_core.messages import AIMessage

from examples.demo import company
from langchain_octopus import OctopusIndex, OctopusToolSelector, SelectionPolicy
from langchain_octopus.selection.request.reading import read_request
from langchain_octopus.selection.request.unsaid import unsaid_steps
from langchain_octopus.selection.request.wording import describe_wording
from tests.support.studio import record, studio_tools


@pytest.fixture(scope="module")
def with_repositories(embeddings):
    records = [
        record("github", "create_pull_request", "Create a new pull request in a repository."),
        record("github", "delete_repository", "Delete a repository for good."),
    ]
    return OctopusIndex.from_tools([*studio_tools(), *records], embedding_provider=embeddings)


@pytest.fixture(scope="module", params=[None, company.HINTS], ids=["plain", "hints"])
def demo(request, embeddings):
    return OctopusIndex.from_tools(
        company.records(), embedding_provider=embeddings, hints=request.param
    )


@pytest.mark.parametrize(
    ("message", "tools"),
    [
        (
            "Please do:\n1. Refund order 44112\n2. Track parcel 99817\n3. Order 12 bags of clay",
            ["refund_payment", "track_parcel", "order_clay"],
        ),
        (
            "Today:\n09:00 book a taxi\n10:30 water the plants\n14:00 run payroll",
            ["book_taxi", "water_plants", "run_payroll"],
        ),
    ],
)
def test_each_line_of_a_list_is_an_intent(bound, message, tools):
    intents = read_request(message).intents
    for line in message.splitlines()[1:]:
        assert any(intent in line and len(intent) > len(line) / 2 for intent in intents)
    assert set(tools) <= set(bound(message))


@pytest.mark.parametrize(
    ("answer", "is_accepted"),
    [
        ("Nah, I can do it", False),
        ("Thanks, that will do", False),
        ("No", False),
        ("Don't", False),
        ("No, don't delete the repository", False),
        ("Do not delete the repository.", False),
        ("Yes, but don't email anyone", True),
        ("Yes please", True),
        ("Go ahead", True),
    ],
)
def test_only_an_accepted_offer_becomes_the_request(bound, with_repositories, answer, is_accepted):
    offer = [AIMessage("Booked. Shall I delete the repository?")]
    names = bound("Book a taxi", offer, answer, index=with_repositories)
    assert ("delete_repository" in names) == is_accepted


@pytest.mark.parametrize(
    ("message", "intents"),
    [
        ("Don't delete anything, just show me the emails", ["just show me the emails"]),
        ("Book a taxi but do not send the receipt.", ["Book a taxi ."]),
        ("Don't forget to water the plants", ["Don't forget to water the plants"]),
        ("I don't have a ride. Book a taxi", ["I don't have a ride.", "Book a taxi"]),
        ("Never send me newsletters again", ["Never send me newsletters again"]),
    ],
)
def test_a_prohibition_beside_a_request_is_no_intent(message, intents):
    assert list(read_request(message).intents) == intents


@pytest.mark.parametrize(
    ("message", "steps"),
    [
        ("Email Tom the taxi booking", ["send email"]),
        ("Can you text Jo that I locked the door?", ["send text message"]),
        ("Book it and let Ada know", ["send message"]),
        ("Remind me to book a taxi", ["create reminder"]),
        ("Note that the kiln is booked", ["create note"]),
        ("Book a taxi. Note that I have a dog", []),
        ("Tell me the fare, and let me know the email from Tom", []),
        ("Ada Lovelace, email address unknown", []),
    ],
)
def test_a_verb_that_carries_content_is_a_step_of_its_own(message, steps):
    assert unsaid_steps(message) == steps


def test_the_content_of_an_email_does_not_hide_the_tool_that_sends_it(bound):
    assert "send_email" in bound("Email Tom the weather forecast for the city")[:3]


def test_a_question_about_a_file_implies_reading_it():
    assert unsaid_steps("What's the story in notes.txt?") == ["read file"]


@pytest.mark.parametrize(
    ("message", "lookups", "unsuggested"),
    [
        (
            "Find the email from Harbor Bikes and pull up their May invoice",
            {"search_messages", "search_invoices"},
            {"send_invoice", "create_invoice", "send_message", "refund_payment"},
        ),
        (
            "List the payments",
            {"list_payments"},
            {"refund_payment", "record_payment", "cancel_subscription", "send_invoice"},
        ),
        ("How many vacation days do I have left?", {"get_leave_balance"}, {"post_job_opening"}),
    ],
)
def test_lookups_lead_and_unsuggested_tools_stay_out(bound, demo, message, lookups, unsuggested):
    assert lookups | unsuggested <= {tool.name for tool in demo.capabilities}
    names = bound(message, index=demo)
    assert all(name.split("_")[0] in ("search", "get", "list", "read") for name in names[:2])
    assert lookups <= set(names[: 2 * len(lookups) + 1])
    assert not unsuggested & set(names)
    assert len(names) <= 6 * len(lookups)


@pytest.mark.parametrize(
    ("message", "is_lookup"),
    [
        ("Show the last commit", True),
        ("Did they pay twice?", True),
        ("Did you book it?", False),
        ("Get me a cab", False),
        ("Check out the basket", False),
        ("Find the invoice and send it", False),
    ],
)
def test_what_counts_as_a_lookup(message, is_lookup):
    assert describe_wording(read_request(message).intents, is_answer=False).only_looks == is_lookup


@pytest.mark.parametrize("message", ["hey, how's it going?", "Good morning! How are you today?"])
def test_a_greeting_binds_nothing(bound, demo, message):
    assert bound(message, index=demo) == []


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("book a hotel", "No tool matches"),
        ("book a cab", "- book_taxi:"),
        ("package location", "- track_parcel:"),
        ("get_payslip", "- get_payslip:"),
    ],
)
def test_a_search_says_so_when_nothing_fits(studio, query, answer):
    selector = OctopusToolSelector(studio, policy=SelectionPolicy(bind_all_under=0))
    [find_tools] = selector.active_tools(selector.invoke({"messages": []}))
    assert answer in find_tools.invoke({"query": query})


def test_an_abbreviation_keeps_its_tool(bound, with_repositories):
    steps = "Create a pull request for the glaze fix", "Order clay", "open a PR against main"
    assert "create_pull_request" in bound(*steps, index=with_repositories)


@pytest.mark.parametrize("symbols", ["=", "-", "*", "/", ".", "=-", "?!", "_", "'"])
def test_a_run_of_symbols_is_dropped_before_any_analyzer_sees_it(bound, symbols):
    seen = []

    def analyzer(text):
        seen.append(text)
        return [text]

    message = "Book a taxi " + symbols * (2900 // len(symbols))
    assert bound(message, policy=SelectionPolicy(analyzer=analyzer))[0] == "book_taxi"
    assert len(seen[0]) < 40
