"""JSON over HTTP, with limits, retries, and credentials that stay with their origin."""

import asyncio
import base64
import inspect
import json
import logging
import re
import threading
import time
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx
import tenacity

from langchain_octopus._core.blocking import run_blocking
from langchain_octopus._core.forking import watch_forks
from langchain_octopus._core.redaction import public_url, redact_urls
from langchain_octopus.errors import ConfigurationError, OctopusError

HeaderValues = Mapping[str, str] | None
RequestHeaders = HeaderValues | Callable[[], HeaderValues | Awaitable[HeaderValues]]
"""HTTP headers, or a sync or async function without arguments that gives them."""

_MAX_REDIRECTS = 5
_SERVER_ERROR = 500
_DEFAULT_HEADERS = {"accept": "application/json", "accept-encoding": "gzip"}
_HINTS = {401: "Check the credentials", 403: "Check the credentials", 404: "Check the URL"}
_backoff = tenacity.wait_random_exponential(0.25, max=8)
_in_request: ContextVar[bool] = ContextVar("langchain_octopus_http", default=False)


class HttpError(OctopusError):
    """A request failed. The message is safe to show: it quotes no header, query or body."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class TransientError(HttpError):
    """The same request may well succeed later."""

    retry_after = 0.0


@dataclass(frozen=True)
class Limits:
    """What one request may cost. `timeout` is for each attempt, `max_wait` for each pause."""

    timeout: float = 30.0
    retries: int = 3
    max_wait: float = 60.0
    max_bytes: int = 64 * 2**20
    lasting: re.Pattern[str] | None = None
    """A 500 whose body matches this would only happen again, so it is not retried."""

    def __post_init__(self) -> None:
        if not (isinstance(self.timeout, int | float) and self.timeout > 0 and self.retries >= 0):
            raise ConfigurationError("timeout must be positive seconds, and retries at least 0.")


@dataclass(frozen=True)
class Reply:
    """A parsed response, with the URL that gave it and its `Link: rel=next`."""

    url: httpx.URL
    value: Any
    next_link: str | None
    headers: Mapping[str, str]


class Endpoint:
    """A service's URL and credentials. Threads and event loops can share it."""

    def __init__(self, url: str, headers: RequestHeaders = None, bearer: str | None = None) -> None:
        if not is_http_url(url):
            raise ConfigurationError("url must be a valid http:// or https:// URL.")
        if not (headers is None or isinstance(headers, Mapping) or callable(headers)):
            raise ConfigurationError("headers must be a mapping, or a function that returns one.")
        given = httpx.URL(url)
        self.url = given.copy_with(userinfo=b"")
        self.shown = public_url(url)
        login = base64.b64encode(f"{given.username}:{given.password}".encode()).decode()
        self._login = {"authorization": f"Basic {login}"} if given.userinfo else {}
        if bearer:
            self._login = {"authorization": f"Bearer {bearer.strip()}"}
        self._headers = headers
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None
        watch_forks(self)  # or two processes would read one socket
        self._aclients: dict[object, tuple[httpx.AsyncClient, AsyncGenerator[None]]] = {}

    def request(self, url: httpx.URL, limits: Limits, body: object = None) -> Reply:
        """GET `url`, or POST `body` to it. Raises `HttpError`."""
        return tenacity.Retrying(**_retry_policy(limits))(self._attempt, url, limits, body)

    async def arequest(self, url: httpx.URL, limits: Limits, body: object = None) -> Reply:
        retrying = tenacity.AsyncRetrying(**_retry_policy(limits))
        reply: Reply = await retrying(self._aattempt, url, limits, body)
        return reply

    def close(self) -> None:
        """Close the sync connections. An event loop's are closed when it shuts down."""
        with self._lock:
            client, self._client = self._client, None
        if client is not None:
            client.close()

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._client = None

    def _attempt(self, url: httpx.URL, limits: Limits, body: object) -> Reply:
        with _asking_callback():
            values = self._headers() if callable(self._headers) else self._headers
            if inspect.isawaitable(values):
                values = run_blocking(asyncio.wait_for(values, limits.timeout))
        client = self._sync_client()
        exchange = _Exchange(self.url, self._credentials(values), limits, url, body)
        with _sending(limits):
            while True:
                with closing(client.send(exchange.request(), stream=True)) as response:
                    if exchange.accepts(response):
                        for chunk in response.iter_bytes():
                            exchange.feed(chunk)
                        return exchange.reply(response)

    async def _aattempt(self, url: httpx.URL, limits: Limits, body: object) -> Reply:
        values: object = self._headers
        if callable(values):
            with _asking_callback():
                async with asyncio.timeout(limits.timeout):
                    values = await asyncio.to_thread(values)
                    values = await values if inspect.isawaitable(values) else values
        client = await self._async_client()
        exchange = _Exchange(self.url, self._credentials(values), limits, url, body)
        with _sending(limits):
            while True:
                async with aclosing(await client.send(exchange.request(), stream=True)) as response:
                    if exchange.accepts(response):
                        async for chunk in response.aiter_bytes():
                            exchange.feed(chunk)
                        return await asyncio.to_thread(exchange.reply, response)

    def _credentials(self, values: object) -> dict[str, str]:
        if values is not None and not isinstance(values, Mapping):
            raise HttpError("the headers callback must return a mapping")
        headers = clean_headers(self._login, values or {})
        if not all(text.isascii() and text.isprintable() for p in headers.items() for text in p):
            raise HttpError("a header or key holds a line break or a character that is not ASCII")
        return headers

    def _sync_client(self) -> httpx.Client:
        with self._lock:
            if self._client is None:
                self._client = httpx.Client()
                weakref.finalize(self, self._client.close)
            return self._client

    async def _async_client(self) -> httpx.AsyncClient:
        """Connections belong to one event loop, so each loop has a client."""
        loop, clients = asyncio.get_running_loop(), self._aclients

        async def until_shutdown(client: httpx.AsyncClient) -> AsyncGenerator[None]:
            try:
                yield  # Closing its generators is the only notice a loop gives of its end.
            finally:
                clients.pop(loop, None)
                await client.aclose()

        if loop not in clients:
            client = await asyncio.to_thread(httpx.AsyncClient)  # Reads the CA bundle.
            if loop not in clients:
                clients[loop] = client, until_shutdown(client)
                await anext(clients[loop][1])
        return clients[loop][0]


class _Exchange:
    """One attempt and its redirects, without I/O, so that sync and async share it."""

    def __init__(
        self, home: httpx.URL, headers: dict[str, str], limits: Limits, url: httpx.URL, body: object
    ) -> None:
        self._home, self._headers, self._limits = home, headers, limits
        self._url, self._body = url, body
        self._deadline = time.monotonic() + limits.timeout
        self._redirects = 0
        self._content = bytearray()

    def request(self) -> httpx.Request:
        trusted = _same_origin(self._home, self._url)
        if self._body is not None and not trusted:
            raise HttpError("it redirects to another origin. Use that URL if you trust it")
        # Built apart from the client, whose cookies would cross from one port to another.
        return httpx.Request(
            "GET" if self._body is None else "POST",
            self._url,
            headers=_DEFAULT_HEADERS | (self._headers if trusted else {}),
            json=self._body,
            extensions={"timeout": httpx.Timeout(self._time_left()).as_dict()},
        )

    def accepts(self, response: httpx.Response) -> bool:
        """Whether this is the answer, and not a redirect to follow."""
        if response.has_redirect_location:
            self._redirects += 1
            if self._redirects > _MAX_REDIRECTS:
                raise HttpError(f"it redirects more than {_MAX_REDIRECTS} times")
            self._url = follow(self._url, response.headers["location"])
            return False
        must_read = self._limits.lasting and response.status_code == _SERVER_ERROR
        if not (response.is_success or must_read):
            raise _refusal(response, self._limits)
        # Stacked or stronger compression could fill memory from one chunk, before it is counted.
        if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip"):
            raise HttpError("its answer is compressed in a way that was not asked for")
        return True

    def feed(self, chunk: bytes) -> None:
        self._time_left()
        if len(self._content) + len(chunk) > self._limits.max_bytes:
            raise HttpError(f"its answer is over the limit of {self._limits.max_bytes:,} bytes")
        self._content += chunk

    def reply(self, response: httpx.Response) -> Reply:
        if not response.is_success:
            error, lasting = _refusal(response, self._limits), self._limits.lasting
            if lasting and lasting.search(self._content[:4096].decode(errors="replace")):
                raise HttpError(str(error), error.status)
            raise error
        with suppress(ValueError, RecursionError):
            link = response.links.get("next", {}).get("url")
            return Reply(self._url, json.loads(self._content), link, response.headers)
        raise HttpError("its answer is not JSON. Check the URL")

    def _time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise httpx.ReadTimeout("")
        return left


def is_http_url(url: object) -> bool:
    """Whether `url` is an http or https URL that can be requested."""
    with suppress(httpx.InvalidURL, ValueError):
        if isinstance(url, str) and url.isprintable() and public_url(url):
            parts = httpx.URL(url)
            port_is_valid = parts.port is None or 0 < parts.port < 2**16
            return parts.scheme in ("http", "https") and bool(parts.host) and port_is_valid
    return False


def follow(base: httpx.URL, link: str) -> httpx.URL:
    """Where a redirect or a next-page link on `base` leads."""
    with suppress(httpx.InvalidURL, ValueError):
        if is_http_url(str(url := base.join(link))):
            return url
    raise HttpError("it links to something that is not an HTTP URL")


def clean_headers(*layers: Mapping[str, str]) -> dict[str, str]:
    """The headers of `layers`, the last of which wins."""
    # Names differ in case only, and a token read from a file ends in a newline.
    pairs = (pair for layer in layers for pair in layer.items())
    return {str(name).lower(): str(value).strip() for name, value in pairs if value is not None}


def _same_origin(home: httpx.URL, url: httpx.URL) -> bool:
    return (home.scheme, home.host, home.port) == (url.scheme, url.host, url.port)


def _refusal(response: httpx.Response, limits: Limits) -> HttpError:
    status = response.status_code
    cause = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status != httpx.codes.TOO_MANY_REQUESTS and not response.is_server_error:
        return HttpError(f"{cause}. {_HINTS[status]}" if status in _HINTS else cause, status)
    error = TransientError(cause, status)
    error.retry_after = _seconds(response.headers.get("retry-after", ""))
    if error.retry_after > limits.max_wait:
        wait = f"{error.retry_after:.0f} s, over the limit of {limits.max_wait:g} s"
        return HttpError(f"{cause}, and Retry-After asks to wait {wait}. Try again later", status)
    return error


def _seconds(retry_after: str) -> float:
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            return mktime_tz(date) - time.time()
    return 0.0


def _retry_policy(limits: Limits) -> dict[str, Any]:
    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.retry_after if isinstance(error, TransientError) else 0.0
        return max(asked, min(_backoff(state), limits.max_wait))

    return {
        "retry": tenacity.retry_if_exception_type(TransientError),
        "stop": tenacity.stop_after_attempt(limits.retries + 1),
        "wait": wait,
        "reraise": True,
    }


@contextmanager
def _asking_callback() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Only the type: the message may hold a token.
        raise HttpError(f"the headers callback raised {type(error).__name__}") from None


@contextmanager
def _sending(limits: Limits) -> Iterator[None]:
    """Translate httpx's errors and trim the URLs that it logs, since both may quote secrets."""
    for name in ("httpx", "httpcore.http11"):
        logging.getLogger(name).addFilter(_redact_record)
    token = _in_request.set(True)
    try:
        yield
    except httpx.TimeoutException:
        raise TransientError(f"timed out after {limits.timeout:g} s") from None
    except httpx.TransportError as error:
        cause = f"the connection failed ({type(error).__name__}). Check that the service is up"
        raise TransientError(cause) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise HttpError(f"its answer cannot be read ({type(error).__name__})") from None
    finally:
        _in_request.reset(token)


def _redact_record(record: logging.LogRecord) -> bool:
    if not _in_request.get():
        return True
    record.msg, record.args = redact_urls(record.getMessage()), ()
    return record.name == "httpx"  # httpcore's trace quotes response headers, such as cookies.
