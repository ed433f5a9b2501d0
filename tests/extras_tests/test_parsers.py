from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
import spacy

from langchain_octopus.selection.request.parsers import SpacyAnalyzer, VerbObjectAnalyzer

ERRANDS = "Find the latest invoice and email it to Sam, then book a meeting room."
CLAUSES = ["Find the latest invoice", "email it to Sam", "book a meeting room."]


@pytest.fixture(scope="module")
def clauses():
    return SpacyAnalyzer()


@pytest.fixture(scope="module")
def verbs():
    return VerbObjectAnalyzer("en_core_web_sm")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ERRANDS, CLAUSES),
        ("Reply to the email. Order more clay.", ["Reply to the email.", "Order more clay."]),
        ("List my issues; close the oldest one", ["List my issues", "close the oldest one"]),
        ("Show my calendar events and my contacts", ["Show my calendar events and my contacts"]),
        ("Find and delete old files", ["Find and delete old files"]),
        ("", []),
        (" \n", []),
    ],
)
def test_clauses_keep_all_their_words(clauses, text, expected):
    assert clauses(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ERRANDS, ["Find latest invoice", "email it", "book meeting room"]),
        (
            "Can you show my calendar events and contacts?",
            ["show calendar events", "show contacts"],
        ),
        ("Find and delete old files", ["Find old files", "delete old files"]),
        (
            "I want to look up the customer and turn off the lights",
            ["look up customer", "turn off lights"],
        ),
        ("Reply to the email.", ["Reply to email"]),
        ("What is the weather in Paris?", ["What is the weather in Paris?"]),
        ("hello", ["hello"]),
    ],
)
def test_verbs_get_their_objects_or_the_text_stays_whole(verbs, text, expected):
    assert verbs(text) == expected


def test_a_pipeline_may_be_loaded_or_in_a_folder(tmp_path):
    nlp = spacy.load("en_core_web_sm")
    nlp.to_disk(tmp_path)
    words = len(nlp.vocab)

    assert SpacyAnalyzer(tmp_path)(ERRANDS) == SpacyAnalyzer(nlp)(ERRANDS) == CLAUSES
    assert len(nlp.vocab) == words


def test_what_users_type_is_not_kept(monkeypatch):
    nlp = spacy.load("en_core_web_sm")
    monkeypatch.setattr(spacy, "load", Mock(return_value=nlp))
    clauses, vocab = SpacyAnalyzer(), nlp.vocab
    clauses(ERRANDS)
    spacy.load.assert_called_once()
    before = len(list(vocab)), len(vocab.strings)

    for number in range(20):
        assert f"zork{number}" in clauses(f"Send zork{number} to Blip{number} and delete it")[0]

    assert (len(list(vocab)), len(vocab.strings)) == before


def test_threads_get_their_own_answers(clauses):
    texts = [f"Find invoice x{number} and send it to Sam" for number in range(32)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(SpacyAnalyzer(), texts)) == [clauses(text) for text in texts]
