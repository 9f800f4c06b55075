"""The two routes that Venkai documents. It does not publish their envelopes, so those are ours."""

from collections.abc import Mapping
from typing import Any

from mnemeter.api.hosting import feedback_count
from mnemeter.api.memory import Memory
from mnemeter.model.errors import InvalidInput


def context(view: Memory, project: str, query: Mapping[str, str]) -> dict[str, Any]:
    try:
        limit = int(query.get("limit", 200))
    except ValueError:
        raise InvalidInput("limit must be a whole number, such as 200.") from None
    page = view.list(limit=limit, cursor=query.get("cursor"))
    memories = [{**record.to_dict(), "access_count": _access_count(view, record.id)} for record in page]
    return {"project": project, "memories": memories, "cursor": page.cursor}


def impact(view: Memory) -> dict[str, Any]:
    metrics = view.metrics(all_users=True)
    return {name: getattr(metrics, name) for name in ("tokens_stored", "total_recalls", "most_accessed")}


def _access_count(view: Memory, id: str) -> int:
    try:
        return feedback_count(view, id)
    except LookupError:  # erased since it was listed
        return 0
