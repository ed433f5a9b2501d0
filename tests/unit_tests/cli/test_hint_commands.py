import json

import pytest

from tests.support.hints import HintWriter


@pytest.fixture
def model(monkeypatch):
    model = HintWriter()
    monkeypatch.setattr("langchain.chat_models.init_chat_model", lambda name: model)
    return model


def test_enrich_export_edit_and_inspect(run, ask, write, folder, model, tmp_path):
    written = ask("enrich", "some:model")["written"]
    assert written == model.asked == list(ask("hints"))
    assert f"Up to date  {len(written)} tools" in run("enrich", "some:model").stdout

    run("hints", "--output", "hints.json")
    hints = json.loads((tmp_path / "hints.json").read_text("utf-8"))
    first, second = written[:2]
    hints[first] = {"examples": ["[red]Grüße\x1b[2J"], "needs": [second]}
    assert f"for {len(written)} tools" in run("index", "--hints", write("edit.json", hints)).stdout

    assert ask("hints") == hints
    assert ask("inspect", first)["hints"] == hints[first]
    shown = run("inspect", first).stdout
    assert r"[red]Grüße\x1b[2J" in shown
    assert second in shown


def test_index_warns_of_an_unknown_tool_and_refuses_a_malformed_file(run, write, folder):
    unknown = write("unknown.json", {"mail/send_mesage": {"examples": ["tell Bo"]}})
    assert "Did you mean 'mail/send_message'?" in run("index", "--hints", unknown).stderr

    malformed = write("malformed.json", {"mail/send_email": ["tell Bo"]})
    message = run("index", "--hints", malformed, code=2).stderr
    assert "malformed.json, entry 'mail/send_email'" in message


def test_a_failing_model_is_reported_by_type(run, folder, model):
    def reply(keys):
        raise PermissionError("bad key sk-hunter2")

    model.reply = reply

    output = run("enrich", "some:model", code=3).output

    assert "PermissionError" in output
    assert "hunter2" not in output


def test_an_unknown_provider_is_bad_input(run, folder):
    assert "PROVIDER:MODEL" in run("enrich", "no-such-model", code=2).stderr
