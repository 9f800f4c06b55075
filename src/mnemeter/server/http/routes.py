"""The routes. Each admits the caller, parses, calls and encodes in one visit to a worker thread."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from mnemeter.api.hosting import embedder_of
from mnemeter.api.memory import VERBS, Memory
from mnemeter.api.verbs.catalogue import Verb
from mnemeter.model import checks
from mnemeter.server.auth.access import Caller, Gatekeeper
from mnemeter.server.http import idempotency, venkai, wire
from mnemeter.server.http.key_routes import KEY_VERBS, KeyDesk
from mnemeter.server.http.observability import MEDIA_TYPE, Latencies, Snapshot
from mnemeter.server.http.problems import problem_for

Handler = Callable[[Request, bytes], Response]

WORKERS = 16
_OK = '{"status":"ok"}'
_SCOPE_PARTS = ("tenant", "user", "agent", "project")


class Api:
    def __init__(self, memory: Memory, gatekeeper: Gatekeeper) -> None:
        self._memory = memory
        self._gatekeeper = gatekeeper
        self.latencies = Latencies()
        self.verbs = VERBS

    def routes(self) -> list[Route]:
        workers = partial(self._route, CapacityLimiter(WORKERS))
        return [
            Route("/healthz", _health),
            # Threads of their own, so that a busy server still reports on itself.
            self._route(CapacityLimiter(2), "GET", "/readyz", "readiness", self._ready),
            self._route(CapacityLimiter(2), "GET", "/metrics", "prometheus", self._prometheus),
            workers("GET", "/api/context/{project:path}", "context", self._context),
            workers("GET", "/api/impact", "impact", self._impact),
            *(workers("POST", f"/v1/{n}", n, partial(self._call, verb)) for n, verb in self.verbs.items()),
            *(
                workers("POST", f"/v1/{n}", n, partial(self._manage_keys, verb))
                for n, verb in KEY_VERBS.items()
            ),
        ]

    def _route(self, threads: CapacityLimiter, method: str, path: str, name: str, handler: Handler) -> Route:
        def answer(request: Request, body: bytes) -> Response:
            try:
                return handler(request, body)
            except Exception as error:
                return problem_for(name, error)

        async def endpoint(request: Request) -> Response:
            start = perf_counter()
            try:
                body = await request.body()
            except ClientDisconnect:
                return Response(status_code=400)
            response = await to_thread.run_sync(answer, request, body, limiter=threads)
            self.latencies.observe(name, response.status_code, perf_counter() - start)
            return response

        return Route(path, endpoint, methods=[method], name=name)

    def _admit(self, request: Request) -> Caller:
        return self._gatekeeper.admit(request.headers.get("authorization"))

    def _call(self, verb: Verb, request: Request, body: bytes) -> Response:
        caller = self._admit(request)
        sent = wire.parse_body(body)
        view = caller.view(sent.get("scope"), verb)
        run = partial(getattr(view, verb.name), **wire.arguments_of(verb, sent))
        if checks.flag(sent.get("compact", False), "compact"):
            return _json(wire.encode([hit.compact() for hit in run()]))
        key = request.headers.get("idempotency-key")
        if key is None or not verb.writes:
            return _json(wire.encode(run()))
        reply, replayed = idempotency.once(view, caller.id, key, verb.name, sent, run)
        return _json(wire.encode(reply), {"Idempotency-Replayed": "true"} if replayed else None)

    def _manage_keys(self, verb: Verb, request: Request, body: bytes) -> Response:
        desk = KeyDesk(self._memory, self._admit(request))
        result = getattr(desk, verb.name)(**wire.arguments_of(verb, wire.parse_body(body), scoped=False))
        return _json(wire.encode(result), {"Cache-Control": "no-store"})

    def _context(self, request: Request, _: bytes) -> Response:
        view = _reader(self._admit(request), request, "list")
        return _json(wire.encode(venkai.context(view, request.path_params["project"], request.query_params)))

    def _impact(self, request: Request, _: bytes) -> Response:
        return _json(wire.encode(venkai.impact(_reader(self._admit(request), request, "metrics"))))

    def _prometheus(self, request: Request, _: bytes) -> Response:
        caller = self._admit(request)
        view = _reader(caller, request, "metrics")
        snapshot = Snapshot(view.metrics(all_users=True), view.recall_report(all_users=True, limit=0)).text()
        return Response(snapshot + (self.latencies.text() if caller.admin else b""), media_type=MEDIA_TYPE)

    def _ready(self, _request: Request, _: bytes) -> Response:
        embedder_of(self._memory)  # any read of the store will do
        return _json(_OK)


async def _health(_: Request) -> Response:
    return _json(_OK)


def _reader(caller: Caller, request: Request, verb: str) -> Memory:
    """The scope that the URL names; with no project there, every project that the key allows."""
    named = {**request.query_params, **request.path_params}
    scope = {part: named[part] for part in _SCOPE_PARTS if part in named}
    if "project" not in scope:
        scope["all_projects"] = True
    return caller.view(scope, verb)


def _json(text: str, headers: dict[str, str] | None = None) -> Response:
    return Response(text, headers=headers, media_type="application/json")
