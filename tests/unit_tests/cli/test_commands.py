import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from examples.demo import company
from langchain_octopus import Experience, OctopusIndex

REQUEST = "Reply to the email from Ann and refund the payment"


def test_select_explains_its_choice(run, folder):
    shown = run("select", REQUEST).stdout

    chosen = shown[shown.index("Chosen") : shown.index("Near misses")]
    assert "2  refund the payment" in shown
    assert "mail/reply_to_message" in chosen
    assert "billing/refund_payment" in chosen


def test_scope_limits_selection(ask, folder):
    bound = ask("select", REQUEST, "--source", "mail", "--read-only")["bound"]

    assert "mail/search_messages" in bound
    assert not {"mail/reply_to_message", "billing/search_invoices"} & set(bound)
    assert not ask("select", REQUEST, "--mcp-url", "https://example.com/mcp")["bound"]


def test_variables_set_the_policy_and_options_override_them(ask, folder):
    env = {"OCTOPUS_MAX_ACTIVE": "2"}

    assert len(ask("select", REQUEST, env=env)["bound"]) == 2
    assert len(ask("select", REQUEST, "--max-active", 3, env=env)["bound"]) == 3
    assert len(ask("select", REQUEST, env={"OCTOPUS_MAX_TOKENS": "130"})["bound"]) == 1


def test_a_conversation_adds_keeps_and_evicts(run, folder):
    talk = b"Reply to the email\n\nthanks \xff\nRefund the payment\n"
    lines = run("select", "--max-active", 1, "--json", input=talk).stdout.splitlines()
    first, second, third = map(json.loads, lines)

    assert first["added"] == second["bound"] == third["evicted"] == ["mail/reply_to_message"]
    shown = " ".join(run("select", "--max-active", 1, input=talk).stdout.split())
    assert "Kept mail: reply_to_message" in shown
    assert "Added billing: refund_payment Evicted mail: reply_to_message" in shown


def test_inspect_shows_a_tool_in_each_view(run, ask, folder):
    full, line = (ask("inspect", "reply_to_message", "--view", view) for view in ("full", "line"))

    assert "mail/search_messages" in full["prerequisites"]
    assert full["view"]["tokens"] > line["view"]["tokens"]
    assert '"required": [' in run("inspect", "mail/reply_to_message").stdout
    assert len(ask("inspect", "--source", "mail")) == 15


def test_experience_is_used_counted_and_erased(run, ask, folder):
    request, tools = "Do the Friday thing", ["billing/get_revenue_report", "mail/send_message"]
    with Experience(OctopusIndex.load(folder)) as experience:
        experience.record(request, tools, tenant="acme")
        experience.record("Tidy up", ["mail/archive_message"])

    chosen = ask("select", request, "--experience", "--tenant", "acme")["chosen"]
    assert {match["capability_id"] for match in chosen[:2]} == set(tools)
    assert list(ask("experience", "linked", tools[0], "--tenant", "acme")) == tools[1:]
    assert ask("experience", "stats")["tenants"] == 2
    assert ask("experience", "prune") == {"pruned": 0}
    assert ask("experience", "forget", "--older-than", 1) == {"forgotten": 0}
    assert ask("experience", "forget", "--tool", "archive_message") == {"forgotten": 1}
    assert "Forgot 2 records" in run("experience", "forget", "--all").stdout


def test_doctor_starts_servers_and_says_what_to_fix(ask, write, folder, tmp_path):
    config = company.config("mail")
    config["mcpServers"]["gone"] = {"command": str(tmp_path / "absent")}

    report = ask("doctor", write("mcp.json", config), "missing.json", code=1)

    checks = {check["name"]: check for check in report["checks"]}
    assert [n for n, c in checks.items() if c["status"] == "broken"] == ["gone", "missing.json"]
    assert checks["mail"]["detail"] == "15 tools"
    assert "mcp.json" in checks["gone"]["fix"]


def test_doctor_expects_an_index_only_where_one_is_named(run):
    assert "langchain-octopus index" in run("doctor").stdout
    run("doctor", "--index-path", "elsewhere", code=1)


@pytest.mark.parametrize("shared_default_model", [None], ids=["a model of its own"])
def test_a_missing_model_is_fetched_by_setup_and_not_by_doctor(run, ask, monkeypatch):
    assert ask("setup-models")["dimensions"] == 384
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    assert "setup-models" in run("doctor", code=1).stdout
    assert "HF_HUB_OFFLINE" in run("setup-models", code=3).stderr


@pytest.fixture
def served(monkeypatch):
    calls = []

    def serve(subject, **options):
        calls.append(SimpleNamespace(subject=subject, **options))

    servers = SimpleNamespace(serve_http=serve, serve_mcp=serve)
    monkeypatch.setitem(sys.modules, "langchain_octopus.serve", servers)
    return calls


def test_serve_hands_over_its_options(run, ask, folder, served):
    assert ask("serve", "--port", 81, "--ttl", 2, env={"OCTOPUS_TOKEN": "t"})["tool_count"] == 30
    assert run("serve", "--stdio", "--source", "mail").stdout == ""

    http, mcp = served
    assert (http.host, http.port, http.token, http.subject.policy.ttl) == ("127.0.0.1", 81, "t", 2)
    assert (mcp.stdio, mcp.scope.sources) == (True, {"mail"})


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("index", "Name the files"),
        ("index missing.json", "missing.json"),
        ("index --remove male", "Did you mean mail?"),
        ("select hi --index-path nowhere", "`langchain-octopus index FILE...`"),
        ("select hi --source male", "Did you mean mail?"),
        ("select hi --tenant acme", "--experience"),
        ("inspect send_mesage", "send_message"),
        ("inspect send_message --view tiny", "compact"),
        ("approve send_message", "not in quarantine"),
        ("experience forget", "--all"),
        ("experience forget --all --tenant acme", "--all alone"),
        ("serve --read-only", "need --mcp"),
        ("serve --mcp --redis redis://", "HTTP API"),
        ("serve --stdio", "Leave out --json"),
    ],
)
def test_a_mistake_gets_advice_and_leaves_stdout_empty(run, folder, served, command, advice):
    result = run(*command.split(), "--json", code=2)

    assert advice in result.stderr
    assert result.stdout == ""


def test_ctrl_c_ends_quietly(run, folder, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("langchain_octopus.DefaultEmbeddings.encode", interrupt)

    assert run("select", "hi", code=130).output == ""


@pytest.mark.parametrize("as_json", [[], ["--json"]])
def test_a_closed_pipe_ends_quietly(folder, as_json):
    command = [Path(sys.executable).with_name("langchain-octopus"), "inspect", *as_json]
    reader, writer = os.pipe()
    os.close(reader)

    ended = subprocess.run(
        [*command, "--index-path", folder], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)

    assert (ended.returncode, ended.stderr) == (1, b"")
