"""The OpenAPI document, generated from the verbs' signatures."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from mnemeter.api.verbs.catalogue import Verb
from mnemeter.model.record import CompactHit, Hit, Record
from mnemeter.model.results import Accessed
from mnemeter.model.scope import SENSITIVITIES
from mnemeter.server.http.idempotency import KEY_CHARACTERS
from mnemeter.server.http.key_routes import KEY_VERBS
from mnemeter.server.http.wire import gives_hits

Json = dict[str, Any]

_CLOSED = ConfigDict(extra="forbid")
_MAY_BE_PARTIAL = ("Decay", "Problem")
_ERRORS = {
    "400": "An argument is wrong. Nothing was changed.",
    "401": "The key is missing, unknown or revoked.",
    "403": "The request goes beyond the key.",
    "404": "No such record, or none that this scope may see.",
    "409": "The record, or the idempotency key, is not in a state that allows this.",
    "413": "The body is too large.",
    "429": "The key's rate limit is reached.",
    "503": "The store or the embedder is unavailable.",
}
_SENSITIVITY = {"type": "string", "enum": list(SENSITIVITIES)}
_NAME = {"type": "string", "minLength": 1}
_CLAIM = {"$ref": "#/components/schemas/ScopeClaim"}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A retry with the same key and body gets the first reply, and changes nothing.",
    "schema": {"type": "string", "minLength": 1, "maxLength": KEY_CHARACTERS},
}


class Problem(BaseModel):
    """An RFC 9457 problem."""

    title: str
    status: int
    detail: str
    error: str = Field(description="The name of the library's error class.")
    retryable: bool = Field(default=False, description="The same request may succeed if it is sent again.")


class ProjectMemories(BaseModel):
    project: str
    memories: list[Record] = Field(description="Each also has an access_count.")
    cursor: str | None


class Impact(BaseModel):
    tokens_stored: int
    total_recalls: int
    most_accessed: list[Accessed]


class Status(BaseModel):
    status: Literal["ok"]


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def describe(verbs: Iterable[Verb]) -> tuple[Json, Json]:
    """The document's paths and its components."""
    verbs = list(verbs)
    types: Json = {model.__name__: model for model in (Problem, ProjectMemories, Impact, Status)}
    for verb in (*verbs, *KEY_VERBS.values()):
        result = list[Hit] | list[CompactHit] if gives_hits(verb) else verb.hints["return"]
        types |= {f"{verb.name}.body": _body_model(verb), verb.name: result}
    mode: JsonSchemaMode = "validation"
    found, shared = TypeAdapter.json_schemas(
        [(name, mode, TypeAdapter(hint)) for name, hint in types.items()],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Schemas,
    )
    refs = {name: schema for (name, _), schema in found.items()}
    for name, schema in shared["$defs"].items():
        if not name.endswith("Request") and name not in _MAY_BE_PARTIAL and "properties" in schema:
            schema["required"] = list(schema["properties"])  # a result has even the fields with a default
    claim = _claim_schema({"items": _claim_schema({"maxItems": 0})})
    schemas = {**shared["$defs"], "ScopeClaim": claim}
    for verb in verbs:
        schemas[_body_name(verb)]["properties"]["scope"] = _CLAIM
    paths = {f"/v1/{verb.name}": {"post": _verb_operation(verb, refs)} for verb in verbs}
    for name, verb in KEY_VERBS.items():
        for_admin = {"tags": ["keys"], "parameters": [], "security": [{"key": []}]}
        paths[f"/v1/{name}"] = {"post": _verb_operation(verb, refs) | for_admin}
    paths |= {path: {"get": operation} for path, operation in _other_operations(refs).items()}
    return paths, {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}


def _claim_schema(also: Json) -> Json:
    return {
        "type": "object",
        "description": "Narrows the key. A part left out is the key's own, or else the default.",
        "additionalProperties": False,
        "properties": {
            **dict.fromkeys(("tenant", "user", "agent", "project"), _NAME),
            "all_projects": {"type": "boolean"},
            "max_sensitivity": _SENSITIVITY,
            "also": {"type": "array", **also},
        },
    }


def _body_name(verb: Verb) -> str:
    return f"{verb.name.title().replace('_', '')}Request"


def _body_model(verb: Verb) -> type[BaseModel]:
    # Aliases, because an argument may share its name with an attribute of BaseModel.
    hints = dict(verb.hints)
    if "tags" in hints:
        hints["tags"] |= str  # the library takes one tag as it is
    parts: Json = {
        f"field_{name}": (
            hints[name],
            Field(... if one.default is one.empty else one.default, alias=name),
        )
        for name, one in verb.signature.parameters.items()
    }
    if gives_hits(verb):
        parts["compact"] = bool, Field(False, description="Give each hit without its record and signals.")
    return create_model(_body_name(verb), __config__=_CLOSED, **parts)


def _verb_operation(verb: Verb, refs: Json) -> Json:
    required = any(one.default is one.empty for one in verb.signature.parameters.values())
    return {
        **_operation(verb.name, verb.doc, refs[verb.name], refs),
        "tags": ["write" if verb.writes else "read"],
        "parameters": [_IDEMPOTENCY_KEY] if verb.writes else [],
        "requestBody": {
            "required": required,
            "content": {"application/json": {"schema": refs[f"{verb.name}.body"]}},
        },
    }


def _other_operations(refs: Json) -> Json:
    whose = [_query(name, _NAME) for name in ("tenant", "user", "agent")]
    project = [*whose, _query("project", _NAME)]
    page = [
        {"name": "project", "in": "path", "required": True, "schema": _NAME},
        _query("limit", {"type": "integer", "minimum": 1, "default": 200}),
        _query("cursor", _NAME),
    ]
    listing = _operation("context", "A project's memories, the latest first.", refs["ProjectMemories"], refs)
    usage = _operation("impact", "Usage, which says nothing of quality.", refs["Impact"], refs)
    figures = _operation("prometheus", "Prometheus metrics.", {"type": "string"}, refs, "text/plain")
    return {
        "/api/context/{project}": {**listing, "parameters": [*page, *whose]},
        "/api/impact": {**usage, "parameters": project},
        "/metrics": {**figures, "parameters": project},
        "/healthz": {**_operation("health", "The process is alive.", refs["Status"], refs), "security": []},
        "/readyz": {**_operation("readiness", "The store answers.", refs["Status"], refs), "security": []},
    }


def _query(name: str, schema: Json) -> Json:
    return {"name": name, "in": "query", "schema": schema}


def _operation(name: str, doc: str, result: Json, refs: Json, media: str = "application/json") -> Json:
    problem = {"application/problem+json": {"schema": refs["Problem"]}}
    return {
        "operationId": name,
        "summary": doc.partition("\n")[0],
        "description": doc,
        "security": [{"key": []}, {}],
        "responses": {
            "200": {"description": "The result.", "content": {media: {"schema": result}}},
            **{status: {"description": text, "content": problem} for status, text in _ERRORS.items()},
        },
    }
