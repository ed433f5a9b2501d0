import asyncio
import gzip
import logging
import subprocess
import sys
import threading
import time
from email.utils import formatdate

import pytest

from langchain_octopus._core.http import Endpoint, HttpError, Limits
from langchain_octopus.sources import ApiCapabilitySource
from tests.support.service import Raw


@pytest.fixture(params=["sync", "async"])
def fetch(request):
    def run(url, headers=None, body=None, **limits):
        endpoint = Endpoint(url, headers)
        arguments = endpoint.url, Limits(**{"max_wait": 0.01, **limits}), body
        if request.param == "sync":
            return endpoint.request(*arguments).value
        return asyncio.run(endpoint.arequest(*arguments)).value

    return run


def test_retries_ask_for_a_fresh_token(serve, fetch):
    service, tokens = serve(Raw(429), Raw(503), Raw(0), [1]), iter("abcd")

    async def headers():
        return {"X-Token": next(tokens)}

    assert fetch(service.url, headers) == [1]
    assert [request.headers["x-token"] for request in service.requests] == list("abcd")


@pytest.mark.parametrize("dated", [False, True])
def test_retry_after_sets_the_pause(serve, monkeypatch, dated):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    after = formatdate(time.time() + 3000, usegmt=True) if dated else "3000"
    endpoint = Endpoint(serve(Raw(429, {"Retry-After": after}), []).url)
    endpoint.request(endpoint.url, Limits(max_wait=3600))
    assert pauses == [pytest.approx(3000, rel=0.2)]


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [
        (Raw(401, {"Set-Cookie": "a=hunter2"}, "bad key hunter2"), "HTTP 401", 1),
        (Raw(500), "HTTP 500", 4),
        (Raw(429, {"Retry-After": "3600"}), "asks to wait 3600 s", 1),
        (Raw(body=b"<html>hunter2"), "not JSON", 1),
        (Raw(200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 9999)), "over the limit", 1),
        (Raw(302, {"Location": "/again?key=hunter2"}), "redirects more than", 6),
    ],
)
def test_failures_are_bounded_and_discreet(serve, fetch, caplog, answer, cause, requests):
    caplog.set_level(logging.DEBUG)
    service = serve(answer)
    with pytest.raises(HttpError, match=cause) as caught:
        fetch(service.url + "?key=hunter2", {"X-Key": "hunter2"}, max_bytes=1000)
    assert len(service.requests) == requests
    assert "hunter2" not in str(caught.value) + caplog.text


def test_a_silent_service_times_out(serve, fetch):
    release = threading.Event()
    with pytest.raises(HttpError, match="timed out"):
        fetch(serve(lambda _: release.wait() and Raw(0)).url, timeout=0.05, retries=0)
    release.set()


def test_a_redirected_post_keeps_its_body(serve, fetch):
    service = serve(Raw(301, {"Location": "/moved"}, b" " * 2000), lambda request: request.body)
    assert fetch(service.url, body={"input": "clay"}, max_bytes=1000) == {"input": "clay"}


async def test_an_async_headers_function_runs_on_the_callers_loop(serve):
    loops = []

    async def headers():
        loops.append(asyncio.get_running_loop())

    await ApiCapabilitySource(serve([]).url, headers=headers).discover()
    assert loops == [asyncio.get_running_loop()]


CANCELLING = """
import asyncio, sys
from langchain_octopus.sources import ApiCapabilitySource

async def main():
    task = asyncio.create_task(ApiCapabilitySource(sys.argv[1], timeout=3600).discover())
    await asyncio.to_thread(sys.stdin.read)
    task.cancel()

asyncio.run(main())
"""


def test_a_cancelled_request_does_not_keep_the_process_alive(serve):
    asked, release = threading.Event(), threading.Event()
    service = serve(lambda _: asked.set() or (release.wait() and Raw(0)))
    command = [sys.executable, "-c", CANCELLING, service.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        try:
            assert asked.wait(60)
            child.stdin.close()
            assert child.wait(60) == 0
        finally:
            release.set()


def test_credentials_and_bodies_stay_with_their_origin(serve, fetch):
    other = serve([1])
    moves = Raw(307, {"Location": "/b", "Set-Cookie": "a=b"}), Raw(307, {"Location": other.url})
    home = serve(*moves)
    assert fetch(home.url.replace("//", "//ann:pw@"), {"X-Key": "k"}) == [1]
    assert {"X-Key", "Authorization"} <= {name.title() for name in home.requests[1].headers}
    with pytest.raises(HttpError, match="another origin"):
        fetch(home.url, body={"input": "private"})
    (request,) = other.requests
    assert not {"X-Key", "Authorization", "Cookie"} & {name.title() for name in request.headers}


def test_a_refusal_at_another_origin_does_not_blame_the_credentials(serve, fetch):
    home = serve(Raw(307, {"Location": serve(Raw(401)).url}))
    with pytest.raises(HttpError, match="another origin, which wants credentials"):
        fetch(home.url, {"X-Key": "k"})
