"""For load balancers and monitoring. The probes need no token, so they say little."""

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import Request
from starlette.responses import Response

from toolscout.service import shapes
from toolscout.service.replies import reply
from toolscout.service.routes.guard import guarded_router
from toolscout.service.service import service_of

open_router = APIRouter(tags=["status"])
router = guarded_router("status")


@open_router.get("/healthz", response_model=shapes.Status)
async def health() -> Response:
    """The process is alive."""
    return reply({"status": "ok"})


@open_router.get(
    "/readyz",
    response_model=shapes.Status,
    responses={503: {"model": shapes.Status, "description": "The replica is shutting down."}},
)
async def readiness(request: Request) -> Response:
    """Whether to send requests here. A replica that has lost its store can still search."""
    service = service_of(request)
    if service.draining:
        return reply({"status": "draining"}, 503)
    return reply({"status": "stale" if service.index.stale else "ok"})


@router.get(
    "/metrics",
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
    response_class=Response,
)
async def metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    registry = service_of(request).metrics.registry
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
