"""What a server's error shows of its config, and what any error shows of a URL."""

import json
from urllib.parse import quote

import pytest

from langchain_octopus._core.redaction import public_url, redact_urls
from langchain_octopus.capability import url_digest
from langchain_octopus.schema.records import read_record
from langchain_octopus.sources.mcp.config import read_config

TOKEN = "9fK2mQ7xL4pZ8vB1nR6t"


def secrets_of(**entry):
    entry = entry if "url" in entry else {"command": "server", **entry}
    return read_config({"s": entry}, {}).servers["s"].secrets()


@pytest.mark.parametrize(
    ("args", "secret"),
    [
        (["--api-key", "swordfish"], "swordfish"),
        (["--api-key", "abc"], "abc"),
        (["--apiKey=open sesame"], "open sesame"),
        (["-token", "-dashed-1"], "-dashed-1"),
        (["--db-pass", "123456"], "123456"),
        (["--client-secret", "/9fK2+mQ7/x=="], "/9fK2+mQ7/x=="),
        (["--password", 'pä"ss\\word'], 'pä"ss\\word'),
        (["-p", "hunter22"], "hunter22"),
        (["-u", "ann:swordfish"], "swordfish"),
        (["run", "-e", "GITHUB_PAT=swordfish", "image"], "swordfish"),
        (["--env=PGPASSWORD=swordfish"], "swordfish"),
        (["--header", "Authorization: Bearer swordfish"], "swordfish"),
        (["--header=Authorization:Bearer swordfish"], "swordfish"),
        (["-H", "X-Api-Key:swordfish"], "swordfish"),
        (["--config", '{"region":"eu","apiKey":"sword fish"}'], "sword fish"),
        (["--config", json.dumps('{"auth": {"token": "swordfish"}}')], "swordfish"),
        (["-c", "exec server --token 'sword fish' --verbose"], "sword fish"),
        (["Server=db;User Id=ann;Password=swordfish;"], "swordfish"),
        (["host=db password=swordfish dbname=shop"], "swordfish"),
        (["postgresql://ann:swordfish@db/shop"], "swordfish"),
        (["--url=redis://:swordfish@[::1]:6379/0"], "swordfish"),
        (["mongodb+srv://ann:sw/or#d@fish@db/shop"], "sw/or#d@fish"),
        (["postgresql://ann:sword%40fish@db/shop"], "sword@fish"),
        (["ann:swordfish@tcp(db:3306)/shop"], "swordfish"),
        (["mcp-remote", "http://[::1]:8/x?format=json&key=abc"], "abc"),
        (["mcp-remote", f"https://h.example/s/{TOKEN}/mcp"], TOKEN),
        ([f"https://{TOKEN}@git.example/repo"], TOKEN),
        ([TOKEN], TOKEN),
        (["-y", TOKEN], TOKEN),
        (["--licence", "sk-live-abcdefghijkl"], "sk-live-abcdefghijkl"),
    ],
)
def test_a_credential_among_the_arguments_is_masked_however_it_is_echoed(args, secret):
    secrets = secrets_of(args=args)

    for echo in " ".join(args), repr(args), json.dumps(args):
        assert secret not in secrets.redact(echo)
    for spelling in secret, quote(secret, safe=""), json.dumps(secret)[1:-1]:
        assert secrets.redact(f"refused: {spelling}.") == "refused: ***."


def test_ordinary_arguments_and_settings_stay_readable(monkeypatch):
    monkeypatch.setenv("DATA", "/srv/data")
    args = [
        *("-y", "@modelcontextprotocol/server-filesystem@2025.8.21", "/home/ann/notes2024", "."),
        *("--max-tokens", "4096", "--tokenizer", "bert-base", "--keyspace", "orders"),
        *("--sort-key", "created", "--token-file", "token.txt", "--ssh-key", "~/.ssh/id_ed25519"),
        *("--no-auth", "public", "--auth", "none", "--author", "Ann", "-p", "8080:80"),
        *("-t", "streamable-http", "--model=text-embedding-3-small", "--api-key", "--verbose"),
        *("https://h.example/mcp?format=json", "ssh://git@h.example/repo", "C:\\Users\\ann"),
        *("-e", "GITHUB_TOKEN", "ghcr.io/github/github-mcp-server:v1", "npm:@scope/server@1.2"),
    ]
    env = {
        "STAGE": "production",
        "COLOUR": "blue",
        "AWS_REGION": "us-east-1",
        "WORKSPACE": "/srv/kiln",
        "GOOGLE_APPLICATION_CREDENTIALS": "/etc/google/key.json",
        "USE_AUTH": "true",
        "TIMEOUT": "3000",
        "API_URL": "https://api.example/v1",
    }
    text = f"{' '.join(args)} {env} /srv/data/a.txt"

    assert secrets_of(args=[*args, "${DATA}"], env=env).redact(text) == text


def test_a_short_or_stock_password_is_masked_only_in_its_place():
    args = ["--api-key", "X", "--password", "admin", "postgres://postgres:postgres@db/shop"]
    secrets, words = secrets_of(args=args), "X marks the postgres admin"

    shown = "--api-key *** --password *** postgres://postgres:***@db/shop"
    assert secrets.redact(f"{' '.join(args)}: {words}") == f"{shown}: {words}"
    assert secrets.redact_definition(words) == words


def test_a_setting_of_unknown_kind_is_hidden_in_errors_but_not_in_definitions():
    secrets = secrets_of(env={"ACME": "hunter22"})

    assert secrets.redact("bad hunter22") == "bad ***"
    assert secrets.redact_definition("like hunter22") == "like hunter22"


def test_a_remote_servers_secrets_are_masked_and_its_other_words_are_not():
    secrets = secrets_of(
        url="http://ann:swordfish@[::1]:8/x?key=abc&format=json",
        headers={"Accept": "application/json", "Cookie": "id=crumble"},
    )

    assert secrets.redact("abc, swordfish, crumble, YW5uOnN3b3JkZmlzaA==") == "***, ***, ***, ***"
    assert secrets.redact("abcd wants application/json") == "abcd wants application/json"


def test_a_url_that_only_the_server_knows_loses_only_its_credentials():
    text = "GET (https://ann:swordfish@h.example/find?q=red-clay&api_key=abc), twice"

    shown = "GET (https://ann:***@h.example/find?q=red-clay&api_key=***), twice"
    assert secrets_of().redact(text) == shown


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://[::1]:8/x?key=abc", "http://[::1]:8/x"),
        ("http://ann:abc@[fe80::1%25eth0]/x#abc", "http://[fe80::1%25eth0]/x"),
        ("http://[::1/x?key=abc", "http://[::1/x"),
        ("https://h/x?filter[a]={b}&key=abc", "https://h/x"),
        ("https://bücher.example/ü?key=abc", "https://bücher.example/ü"),
        ("postgres://ann:äbc'<abc>@db/shop", "postgres://db/shop"),
        ("postgres://ann:abc/a#b?c@db:5432/shop", "postgres://db:5432/shop"),
        ("postgres://ann:12/abc@db/shop", "postgres://db/shop"),
        ("https://h/x?q='a'&key=abc", "https://h/x"),
        ("redis://:abc@abc@db", "redis://db"),
        ("jdbc:sqlserver://db:1433;password=abc", "jdbc:sqlserver://db:1433;password=***"),
        (r"https:\/\/ann:abc@h\/x?key=abc", r"https:\/\/h\/x"),
        (f"https://h/{TOKEN * 2}/mcp", "https://h/***/mcp"),
        ("https://h:8/@scope/name", "https://h:8/@scope/name"),
        ("http://[::1]", "http://[::1]"),
    ],
)
def test_a_url_in_an_error_is_cut_down(url, shown):
    for sentence in "at {}", "at '{}', twice", "({}).", "[{}]", "url_{}":
        assert redact_urls(sentence.format(url)) == sentence.format(shown)


def test_stored_forms_are_those_of_the_release():
    url = f"https://ann:abc@H.example:8/{TOKEN * 2}/mcp/?key=abc#top"

    assert public_url(url) == "https://H.example:8/***/mcp/"
    assert url_digest(url) == "955a71482be331f6ac3be237"


@pytest.mark.parametrize("token", [TOKEN[:16], f"sk-ak-{'x' * 24}"])
def test_a_short_token_in_a_path_is_not_stored(token):
    capability = read_record({"name": "a", "mcp_url": f"https://h/{token}/mcp"})

    assert capability.mcp_url == "https://h/***/mcp"
    assert capability.mcp_url_digest == url_digest(f"https://h/{token}/mcp")


@pytest.mark.parametrize(
    "name", ["CustomerSupportServer", "weather-server-2025-06", "oauth2server"]
)
def test_a_long_name_in_a_path_is_kept(name):
    assert public_url(f"https://h/{name}/mcp") == f"https://h/{name}/mcp"


def test_a_credential_that_a_schema_has_as_a_name_is_masked():
    server = read_config({"a": {"command": "x", "env": {"API_KEY": TOKEN}}}, {}).servers["a"]
    schema = {"properties": {TOKEN: {}}, "required": [TOKEN]}

    masked = server.secrets().redact_definition(schema)

    assert masked == {"properties": {"***": {}}, "required": ["***"]}


def test_a_record_that_carries_its_servers_command_line_is_stored_without_the_credentials():
    args = ["-y", "server", "--api-key", "X", "--token=swordfish", "/srv/notes", "a=" * 999]
    record = {"name": "fire", "server": {"args": args}, "tags": ["key", "swordfish"]}

    stored = read_record(record).to_dict()
    assert stored["server"]["args"] == [*args[:3], "***", "--token=***", *args[5:]]
    assert stored["tags"] == record["tags"]
