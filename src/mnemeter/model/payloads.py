"""The structured content that each type of record allows. Import this lazily: it brings pydantic."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from mnemeter.model.errors import InvalidInput
from mnemeter.model.times import to_micros


def _instant(text: str) -> str:
    if text:
        to_micros(text, "it")
    return text


Time = Annotated[str, AfterValidator(_instant)]
Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Duration = Annotated[float, Field(ge=0)]


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)


class TimelineEvent(_Part):
    t: Time = ""
    event_kind: str = ""
    ref: str = ""
    summary: str = ""


class ToolNode(_Part):
    id: str = ""
    tool: str = ""
    args: dict[str, Any] = {}
    result: Any = None
    timestamp: Time = ""
    depends_on: list[str] = []


class Environment(_Part):
    os: str = ""
    os_version: str = ""
    tool_versions: dict[str, str] = {}
    working_directory: str = ""
    context: dict[str, Any] = {}


class Episodic(_Part):
    timeline: list[TimelineEvent] = []
    tool_graph: list[ToolNode] = []
    environment: Environment | None = None
    outcome: Literal["success", "failure", "partial", ""] = ""
    artifacts: list[str] = []
    tool_graph_ref: str = ""

    @model_validator(mode="after")
    def _calls_can_be_ordered(self) -> Self:
        # A call may depend on one in an earlier episode, so unknown ids pass.
        _require_distinct([call.id for call in self.tool_graph], "tool call")
        try:
            TopologicalSorter({call.id: call.depends_on for call in self.tool_graph}).prepare()
        except CycleError:
            raise ValueError("tool calls depend on each other in a circle") from None
        return self


class Constraint(_Part):
    type: str = ""
    key: str = ""
    value: Any = None
    required: bool = False


class Working(_Part):
    thread_id: str = ""
    state: Literal["planning", "executing", "blocked", "waiting", "done"] = "executing"
    active_constraints: list[Constraint] = []
    next_actions: list[str] = []
    open_questions: list[str] = []
    context_summary: str = ""


class Validity(_Part):
    mode: Literal["global", "conditional", "timeboxed"] = "global"
    conditions: dict[str, Any] = {}
    start: Time = ""
    end: Time = ""


class Evidence(_Part):
    source_type: str = ""
    source_id: str = ""
    timestamp: Time = ""


class Revision(_Part):
    supersedes: str = ""
    superseded_by: str = ""
    status: Literal["active", "contested", "retracted"] = "active"


class Semantic(_Part):
    subject: str = ""
    predicate: str = ""
    object: Any = None
    validity: Validity | None = None
    evidence: list[Evidence] = []
    revision_policy: str = ""
    revision: Revision | None = None


class Alias(_Part):
    value: str = ""
    kind: str = ""
    locale: str = ""


class Identifier(_Part):
    namespace: str = ""
    value: str = ""


class Entity(_Part):
    canonical_name: str = ""
    primary_type: str = ""
    types: list[str] = []
    aliases: list[Alias] = []
    identifiers: list[Identifier] = []
    summary: str = ""


class Trigger(_Part):
    signal: str = ""
    conditions: dict[str, Any] = {}


class RecipeStep(_Part):
    step: str = ""
    tool: str = ""
    args_schema: dict[str, Any] = {}
    validation: str = ""


class Performance(_Part):
    success_count: Count = 0
    failure_count: Count = 0
    success_rate: Share = 0
    avg_latency_ms: Duration = 0
    last_used_at: Time = ""


class Competence(_Part):
    skill_name: str = ""
    triggers: list[Trigger] = []
    recipe: list[RecipeStep] = []
    required_tools: list[str] = []
    failure_modes: list[str] = []
    fallbacks: list[str] = []
    performance: Performance | None = None
    version: str = ""


class PlanNode(_Part):
    id: str = ""
    op: str = ""
    params: dict[str, Any] = {}
    guards: dict[str, Any] = {}


class PlanEdge(_Part):
    source: str = Field("", alias="from")
    to: str = ""
    kind: Literal["data", "control"] = "control"


class PlanMetrics(_Part):
    avg_latency_ms: Duration = 0
    failure_rate: Share = 0
    execution_count: Count = 0
    last_executed_at: Time = ""


class PlanGraph(_Part):
    plan_id: str = ""
    version: str = ""
    intent: str = ""
    constraints: dict[str, Any] = {}
    inputs_schema: dict[str, Any] = {}
    outputs_schema: dict[str, Any] = {}
    nodes: list[PlanNode] = []
    edges: list[PlanEdge] = []
    metrics: PlanMetrics | None = None

    @model_validator(mode="after")
    def _edges_join_nodes(self) -> Self:
        ids = [node.id for node in self.nodes]
        _require_distinct(ids, "node")
        if unknown := {end for edge in self.edges for end in (edge.source, edge.to)} - set(ids):
            raise ValueError(f"an edge names {min(unknown)[:40]!r}, which is the id of no node")
        return self


def _require_distinct(ids: list[str], what: str) -> None:
    named = [id for id in ids if id]
    if len(set(named)) < len(named):
        raise ValueError(f"more than one {what} has the same id")


_MODELS: dict[str, type[_Part]] = {
    "episodic": Episodic,
    "working": Working,
    "semantic": Semantic,
    "competence": Competence,
    "plan_graph": PlanGraph,
    "entity": Entity,
}


def validated(type: str, payload: dict[str, Any]) -> dict[str, Any]:
    """A JSON object that fits the type, without the fields that were null in place of absent."""
    model = _MODELS[type]
    try:
        parsed = model.model_validate(payload)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(["payload", *(str(part)[:40] for part in first["loc"])])
        problem = "no such field" if first["type"] == "extra_forbidden" else first["msg"]
        raise InvalidInput(
            f"{where}: {problem.removeprefix('Value error, ').rstrip('.')}. "
            f"A payload of type {type} takes {', '.join(model.model_fields)}."
        ) from None
    return {
        name: value
        for name, value in payload.items()
        if name == "object" or getattr(parsed, name) is not None
    }
