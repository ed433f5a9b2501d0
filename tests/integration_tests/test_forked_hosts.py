"""What a host made and used before a fork works on both sides of it."""

import json

from tests.support.docs import ROOT
from tests.support.redis import redis_server
from tests.support.service import serve  # noqa: F401


def test_experience_sessions_servers_and_services_outlive_a_fork(serve, run_script, tmp_path):  # noqa: F811
    service = serve(lambda request: {"embeddings": [[request.peer[1], 1]]})
    with redis_server(tmp_path) as redis_url:
        host = ROOT / "tests/servers/forked_host.py"
        run = run_script(host, tmp_path / "index", redis_url, service.url)
    assert run.returncode == 0, run.stderr
    first, second = map(json.loads, run.stdout.splitlines())
    before, child, after = second["before"], first["child"], second["after"]

    assert second["status"] == 0
    assert [side["tenants"] for side in (before, child, after)] == [2, 4, 5]
    assert all(side["learned"] for side in (before, child, after))
    assert [side["redis_turn"] for side in (before, child, after)] == [1, 2, 3]
    assert child["held_turn"] == 2
    for connection in "server", "port":
        assert before[connection] == after[connection] != child[connection]
