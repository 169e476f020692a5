"""Puts the routes, the gate and the error handlers together."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from edge_cl.errors import EdgeCLError, InputError, NotFoundError, StateError, quote
from edge_cl.server import documents, imports, learners, scanning, site, transfers, verbs
from edge_cl.server.gate import Access, Gate
from edge_cl.server.repeats import Repeats
from edge_cl.server.responses import Json, Problem, RefusedError, error_response
from edge_cl.server.service import Service

_DESCRIPTION = (
    "Teach a small device one sample at a time, ask it, and take lessons back. Arguments come as a JSON object, as "
    "form fields or in the query string. A picture or sound is a multipart `file` or the raw body, never a path or URL."
)
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request was refused."},
    "5XX": {"model": Problem, "description": "503: the model cannot be fetched or loaded. 507: the disk is full."},
}


def create_app(service: Service, access: Access, routers: Iterable[APIRouter] = ()) -> FastAPI:
    """Build the application, which also serves further `routers`."""
    app = FastAPI(
        title="edge-cl",
        version=version("edge-cl"),
        description=_DESCRIPTION,
        responses=_ERRORS,
        servers=[{"url": "."}],  # beside the schema, below whatever prefix that was fetched
        generate_unique_id_function=lambda route: route.name,
        # FastAPI's own reference loads from a CDN, and its redirect would turn `DELETE /x/` into `DELETE /x`.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    verbs.add_routes(app.router, service)  # first, as routes are tried in order
    learners.add_routes(app.router, service)
    transfers.add_routes(app.router, service)
    scanning.add_routes(app.router, service)
    documents.add_routes(app.router, service)
    imports.add_routes(app.router, service)
    for router in routers:
        app.include_router(router)
    site.add_routes(app.router, service, site.Health("ok", app.version, bool(access.token), bool(access.ingress)))
    site.add_page(app)
    app.add_middleware(Repeats)
    app.add_middleware(Gate, service=service, access=access)

    async def refuse(request: Request, error: Exception) -> Json:
        return error_response(_explain(request, error))

    for kind in EdgeCLError, HTTPException, RequestValidationError, MemoryError, Exception:
        app.add_exception_handler(kind, refuse)
    _describe_token(app, required=bool(access.token))
    return app


def _explain(request: Request, error: Exception) -> EdgeCLError:
    path = quote(request.scope["path"])
    match error:
        case EdgeCLError():
            return error
        case HTTPException(status_code=404):
            return NotFoundError(f"There is no route {path}. They are listed at /docs.")
        case HTTPException(status_code=405):
            remedy = "Send a POST." if (error.headers or {}).get("Allow") == "POST" else "See /docs."
            return RefusedError(405, f"{path} does not take {request.method}. {remedy}", error.headers)
        case HTTPException():
            return RefusedError(error.status_code, error.detail, error.headers)
        case MemoryError():
            return StateError("The device ran out of memory for this request. Send less at a time.")
        case RequestValidationError():
            first = error.errors()[0]
            return InputError(f"{first['loc'][-1]} is {quote(first.get('input'))}. {first['msg']}.")
    return EdgeCLError("This is a fault in edge-cl. The server's log has the details; please report them.")


def _describe_token(app: FastAPI, required: bool) -> None:
    """The gate checks the token, where FastAPI cannot see it."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}] if required else []
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
