"""The HTTP API: a thin shell over `Octopus`."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from langchain_octopus._core.redaction import redact_urls
from langchain_octopus.errors import ConcurrentUpdateError, ConfigurationError, OctopusError
from langchain_octopus.selection.scope import Scope
from langchain_octopus.serve.guard import Guard, problem
from langchain_octopus.serve.loader import IndexLoader
from langchain_octopus.serve.models import Conversation, Problem, Status, TurnRequest, TurnResponse
from langchain_octopus.serve.store_probe import StoreProbe
from langchain_octopus.sessions import Octopus
from langchain_octopus.sessions.octopus import DEFAULT_SESSION

logger = logging.getLogger(__name__)

MAX_BODY = 2**20
_PUBLIC = ("/health", "/ready", "/docs", "/openapi.json")
_FIRST_LOAD_SECONDS = 10
_SESSION = "/sessions/{session_id:path}"  # an id may hold a slash


def build_app(octopus: Octopus, token: str | None) -> FastAPI:
    loader = IndexLoader(octopus)
    store = StoreProbe(octopus.session_store)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        loader.start()
        try:
            yield
        finally:
            loader.stop()

    app = FastAPI(
        title="langchain-octopus",
        summary="The few tools that a conversation needs.",
        version=version("langchain-octopus"),
        lifespan=lifespan,
        redoc_url=None,
    )
    app.add_middleware(Guard, token=token, max_body=MAX_BODY, public=_PUBLIC)
    app.exception_handler(RequestValidationError)(_answer_invalid_request)
    app.exception_handler(OctopusError)(_answer_failure)

    @app.get("/health")
    async def health() -> Status:
        """Whether the process is up."""
        return Status(status="ok")

    @app.get("/ready", responses=_problems(503))
    async def ready() -> Status:
        """Whether the index is loaded, and the session store answers."""
        await _require_index(loader, wait=0)
        cause = await store.problem()
        if cause:
            raise HTTPException(503, cause, {"Retry-After": "1"})
        return Status(status="ready")

    # `Guard` checks the token. This only tells the documentation about it.
    bearer = [Depends(HTTPBearer(auto_error=False))] if token else []
    app.include_router(
        _routes(octopus, loader),
        prefix="/v1",
        dependencies=[*bearer, Depends(_refuse_query_string)],
        responses=_problems(400, 401 if token else 403, 409, 413, 422, 503),
    )
    return app


def _routes(octopus: Octopus, loader: IndexLoader) -> APIRouter:
    router = APIRouter()

    @router.post("/capabilities", response_model=TurnResponse)
    async def take_turn(body: TurnRequest) -> dict[str, Any]:
        """Choose the tools for one message."""
        await _require_index(loader, wait=_FIRST_LOAD_SECONDS)
        host, session_id = octopus, body.session_id
        if session_id is None:
            # A store of its own, so that lone requests cannot crowd conversations out either.
            host = Octopus(octopus.index, policy=octopus.policy, experience=octopus.experience)
            session_id = DEFAULT_SESSION
        options = body.model_dump(
            exclude={"query", "session_id", "allowed_tools", "excluded_tools"}
        )
        options["scope"] = Scope(tools=body.allowed_tools, exclude=body.excluded_tools)
        result = await host.aretrieve_result(body.query, session_id, **options)
        return vars(result) | {"session_id": body.session_id}

    @router.get(_SESSION)
    def get_session(session_id: str) -> Conversation:
        """An unknown conversation is empty, at turn 0."""
        return Conversation(**octopus.get_session(session_id))

    @router.post(f"{_SESSION}/reset")
    def reset_session(session_id: str) -> Conversation:
        """Take a conversation back to turn 0, with no tools."""
        octopus.reset_session(session_id)
        return Conversation(**octopus.get_session(session_id))

    @router.delete(_SESSION, status_code=204)
    def delete_session(session_id: str) -> None:
        """Erase a conversation."""
        octopus.delete_session(session_id)

    return router


async def _require_index(loader: IndexLoader, *, wait: float) -> None:
    loader.start()  # a mounted app gets no lifespan
    if wait and not loader.tried.is_set():
        await asyncio.to_thread(loader.tried.wait, wait)
    cause = loader.problem
    if cause:
        raise HTTPException(503, cause, {"Retry-After": "1"})


async def _refuse_query_string(request: Request) -> None:
    # A limit that was put there would be ignored, and so allow everything.
    if request.query_params:
        raise HTTPException(422, "This API takes no query string. Put options in the JSON body.")


async def _answer_invalid_request(request: Request, error: RequestValidationError) -> JSONResponse:
    """Replace FastAPI's own answer, which quotes the input, whose URLs may hold keys."""
    causes = dict.fromkeys(map(_cause, error.errors()[:10]))
    return problem(422, " ".join(causes))


def _cause(error: dict[str, Any]) -> str:
    if error["type"] == "json_invalid" or len(error["loc"]) == 1:
        return "The body must be a JSON object in valid Unicode, sent as application/json."
    field = ascii(redact_urls(".".join(map(str, error["loc"][1:]))[:60]))
    if error["type"] == "extra_forbidden":
        return f"Unknown field {field}. A turn takes {', '.join(TurnRequest.model_fields)}."
    return f"{field}: {error['msg']}."


async def _answer_failure(request: Request, error: OctopusError) -> JSONResponse:
    if isinstance(error, ConfigurationError):
        return problem(422, redact_urls(str(error)))
    if isinstance(error, ConcurrentUpdateError):
        return problem(409, "Another request got in first. Nothing was lost: try again.")
    logger.error("A request failed: %s", error)  # it may name paths and addresses
    return problem(503, f"The request failed ({type(error).__name__}). See the server's log.")


def _problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem} for status in statuses}
