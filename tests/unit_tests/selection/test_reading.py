import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langchain_octopus.selection.request.cleaning import MAX_CHARACTERS
from langchain_octopus.selection.request.reading import MAX_INTENTS, read_request
from langchain_octopus.selection.request.unsaid import unsaid_steps

LOG = "\n".join(
    f"2031-04-0{n % 9 + 1} 10:{n % 60:02} WARN payroll parcel retry {n}" for n in range(900)
)
TRACE = "Traceback (most recent call last):\n" + '  File "music/play.py", line 3, in run\n' * 200
DATA = "\n".join(f'{{"invoice": {n}, "refund": [{n}.50, 0]}},' for n in range(500))
PROSE = " ".join(f"The glaze on pot {n} was thin and the rim was chipped." for n in range(400))


@pytest.mark.parametrize(
    ("message", "intents"),
    [
        ("Book a taxi and order some clay", ["Book a taxi", "order some clay"]),
        ("Hi! Book a taxi. Thanks.", ["Book a taxi."]),
        ("Read the kiln log and email it", ["Read the kiln log", "email it"]),
        ("Order salt and pepper", ["Order salt and pepper"]),
        (
            "Dim the lights, lock the door and play music",
            ["Dim the lights", "lock the door", "play music"],
        ),
        ("- book a taxi\n- order clay", ["book a taxi", "order clay"]),
        ("订一辆出租车。查一下天气", ["订一辆出租车", "查一下天气"]),
        ("Mail it to studio@example.com", ["Mail it to email address"]),
        ("Open https://u:pw@example.com/a?key=s3cret", ["Open url example.com"]),
    ],
)
def test_intents(message, intents):
    assert list(read_request(message).intents) == intents


@pytest.mark.parametrize(
    ("message", "steps"),
    [
        ("Save the totals to out/totals.csv", ["write file"]),
        ("What is in notes.txt?", ["read file"]),
        (r"Read C:\kiln\log.txt and write a summary to ~/summary.md", ["read file", "write file"]),
        ("Summarise https://example.com/glazes.pdf", ["fetch url"]),
        ("Fire it on 3/4/2031, and/or at 2.30", []),
    ],
)
def test_steps_that_go_unsaid(message, steps):
    assert unsaid_steps(message) == steps


@pytest.mark.parametrize("paste", [LOG, TRACE, DATA, PROSE], ids=["log", "trace", "data", "prose"])
@pytest.mark.parametrize("layout", ["{paste}\n\n{ask}", "{ask}\n{paste}"], ids=["last", "first"])
def test_a_request_beside_a_paste_is_served(bound, paste, layout):
    names = bound(layout.format(paste=paste, ask="Please create a Jira issue for this."))
    assert "jira_create_issue" in names
    assert not {"run_payroll", "track_parcel", "play_music", "refund_payment"} & set(names)


def test_the_work_on_a_huge_message_is_bounded():
    seen = []

    def analyzer(text):
        seen.append(text)
        return text.split(".")

    reading = read_request(PROSE * 300, analyzer)
    assert len(seen[0]) <= MAX_CHARACTERS + 1
    assert len(reading.intents) == MAX_INTENTS


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(), max_size=80))
def test_any_text_can_be_ranked(studio, text):
    assert len(studio.as_retriever(k=2).invoke(text + "\ud800")) == 2
