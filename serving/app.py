"""The HTTP routes.

Routes with a body read and check it themselves, so that its size is limited first. They are called
directly, since FastAPI's way to them takes as long as a prediction does.
"""

import time
from collections.abc import Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slackwater.core.errors import NotApplicable, SlackwaterError
from slackwater.core.settings.serve import ServeSettings
from slackwater.serving import openapi
from slackwater.serving.bodies import JOB, Refusal, checked, events_in, jobs_in, parse_json
from slackwater.serving.guard import admit, read_body
from slackwater.serving.journal import JournalError
from slackwater.serving.metrics import Metrics
from slackwater.serving.scheduler_calls import SchedulerCall
from slackwater.serving.service import Service, log
from slackwater.serving.slurm.advice import advise

if TYPE_CHECKING:
    from slackwater.serving.extender.extender import Extender

_SMALL_BATCH = 8  # a larger one goes to a thread, so that it holds up no scheduler


def _json(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, headers, "application/json")


async def _failure(request: Request | None, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        error = Refusal(str(fault["loc"][-1]), fault["msg"])
    if isinstance(error, HTTPException):
        return _json({"error": error.detail, "field": None}, error.status_code, error.headers)
    status, field = 422, None
    if isinstance(error, Refusal):
        status, field = error.status, error.field
    elif isinstance(error, NotApplicable | JournalError):
        status = 404 if isinstance(error, NotApplicable) else 503
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return _json({"error": str(error), "field": field}, status, headers)


def create_app(
    service: Service,
    extender: "Extender | None",
    metrics: Metrics,
    settings: ServeSettings,
    token: bytes | None,
) -> ASGIApp:
    app = FastAPI(
        title="Slackwater",
        version=version("slackwater"),
        docs_url=None,  # FastAPI's pages load scripts from the internet
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(
            (SlackwaterError, HTTPException, RequestValidationError), _failure
        ),
    )

    async def sent_in(request: Request) -> Any:
        return parse_json(await read_body(request, settings.max_body))

    @app.post("/v1/predict", openapi_extra=openapi.PREDICT)
    async def predict(request: Request) -> Response:
        """Predict a job's wait, run time and use. A list of jobs gets a list of answers."""
        sent = await sent_in(request)

        def answer() -> Response:
            answers = service.bundle.predict(jobs_in(sent, settings.max_batch))
            return _json(answers if isinstance(sent, list) else answers[0])

        is_large = isinstance(sent, list) and len(sent) > _SMALL_BATCH
        return await run_in_threadpool(answer) if is_large else answer()

    @app.get("/healthz")
    async def health() -> Response:
        """Answers while the service is up. It needs no token."""
        return _json({"status": "ok"})

    @app.post("/v1/extender/filter", openapi_extra=openapi.EXTENDER)
    async def filter_nodes(request: Request) -> Response:
        """kube-scheduler's filter call: the nodes that the policy accepts, and never none."""
        return _json(SchedulerCall(await sent_in(request), extender).filter())

    @app.post("/v1/extender/prioritize", openapi_extra=openapi.EXTENDER)
    async def prioritize_nodes(request: Request) -> Response:
        """kube-scheduler's prioritize call: the policy's node scores, and the others get 0."""
        return _json(SchedulerCall(await sent_in(request), extender).prioritize())

    @app.post("/v1/events", openapi_extra=openapi.EVENTS)
    async def events(request: Request) -> Response:
        """Report that jobs were submitted, started or ended. They are on disk when it answers."""
        sent = await sent_in(request)

        def answer() -> Response:
            found = events_in(sent, settings.max_batch)
            ignored = service.record(found, isinstance(sent, list))
            reasons = [{"index": index, "reason": reason} for index, reason in ignored.items()]
            return _json({"stored": len(found) - len(ignored), "ignored": reasons})

        return await run_in_threadpool(answer)

    @app.post("/v1/slurm/advice", openapi_extra=openapi.SLURM)
    async def slurm_advice(request: Request) -> Response:
        """For job_submit.lua: a line with the safe limit in minutes or 0, then one for the user."""
        [job] = jobs_in(checked(JOB, await sent_in(request)), 1)
        return Response(advise(service.bundle, job), media_type="text/plain")

    @app.get("/v1/forecast")
    def forecast(workload: str) -> Response:
        """Quantiles of each coming hour's peak, for a workload or each replica of an owner."""
        return _json(service.bundle.rows_of("forecasts", workload))

    @app.get("/v1/advice")
    def advice(workload: str) -> Response:
        """The requests and limits to set, for a workload or each replica of an owner."""
        return _json(service.bundle.rows_of("advice", workload))

    @app.get("/v1/interference")
    def interference(workload: str, beside: str) -> Response:
        """The slowdown that a measured program suffers beside another, and that it causes."""
        return _json(service.bundle.pair(workload, beside))

    @app.get("/v1/status")
    def status() -> Response:
        """The bundle in force, why a newer one was refused, and what the extender is doing."""
        bundle, found = service.bundle, None
        if extender:
            ledger = extender.ledger
            found = {
                "policy": settings.policy,
                "standing_aside": extender.standing_aside(),
                "bundle": ledger.knowledge.loaded.id,
                "nodes": len(ledger.nodes),
                "pods": ledger.pods,
                "pods_with_history": ledger.pods_with_history,
            }
        predictor = bundle.predictor
        return _json(
            {
                "bundle": bundle.id,
                "trace": bundle.trace,
                "end_time": predictor.about.get("end_time"),
            }
            | {"targets": predictor.targets, "rules": predictor.rules, "parts": predictor.parts}
            | {"refused": service.refusal, "in_flight": len(predictor.workloads_in_flight)}
            | {"extender": found}
        )

    @app.post("/v1/reload")
    def reload() -> Response:
        """Read the bundle now, not within a second. If it is damaged, the old one goes on."""
        service.reload()
        return status()

    @app.get("/metrics")
    def exposition() -> Response:
        """Forecasts, advice, runway, live accuracy and the service's health, for Prometheus."""
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return Response(openapi.page(app.openapi()), media_type="text/html")

    return _guarded(app, metrics, token)


def _guarded(app: FastAPI, metrics: Metrics, token: bytes | None) -> ASGIApp:
    paths = {getattr(route, "path", None) for route in app.routes}
    with_bodies = {
        route.path: route.endpoint
        for route in app.routes
        if isinstance(route, APIRoute) and "requestBody" in (route.openapi_extra or ())
    }

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        began_s, path = time.perf_counter(), scope["path"]

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = path if path in paths else "other"
                metrics.answered(route, message["status"], time.perf_counter() - began_s)
            await send(message)

        answer: ASGIApp = app
        try:
            admit(scope, token)
            if scope["method"] == "POST" and path in with_bodies:
                answer = await with_bodies[path](Request(scope, receive))
        except SlackwaterError as error:
            answer = await _failure(None, error)
        except Exception:
            log.exception("%s failed", path)
            answer = _json({"error": "the service failed; see its log", "field": None}, 500)
        await answer(scope, receive, timed)

    return guarded
