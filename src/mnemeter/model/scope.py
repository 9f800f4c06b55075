"""Whose a record is, and what a view of the store may see."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum
from typing import Final, Literal, get_args

from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput

Sensitivity = Literal["public", "low", "medium", "high", "hyper"]
SENSITIVITIES: Final[tuple[str, ...]] = get_args(Sensitivity)
HIGHEST: Final = len(SENSITIVITIES) - 1
INSTRUCTIONS_LEVEL: Final = SENSITIVITIES.index("low")


class AllProjects(Enum):
    ALL = "ALL"

    def __repr__(self) -> str:
        return "ALL"


class Unset(Enum):
    UNSET = "UNSET"

    def __repr__(self) -> str:
        return "..."


ALL: Final = AllProjects.ALL
UNSET: Final = Unset.UNSET

BucketName = tuple[str, str, str]
"""Tenant, user and agent. A default is "", which no caller can pass."""


def level(sensitivity: object, name: str = "sensitivity") -> int:
    return SENSITIVITIES.index(checks.choice(sensitivity, name, SENSITIVITIES))


@dataclass(frozen=True, slots=True)
class Scope:
    """Where a record lives. None is the default tenant, user or agent, or no project."""

    tenant: str | None = None
    user: str | None = None
    agent: str | None = None
    project: str | None = None


@dataclass(frozen=True, slots=True)
class View:
    tenant: str = ""
    user: str = ""
    agent: str = ""
    project: str = ""
    all_projects: bool = False
    read_only: bool = False
    max_level: int = HIGHEST
    also: tuple[View, ...] = ()
    project_only: bool = False
    """It reads the bucket-wide records, but may change only its project's."""

    @property
    def bucket(self) -> BucketName:
        return self.tenant, self.user, self.agent

    @property
    def unscoped(self) -> bool:
        return not any((*self.bucket, self.project))

    def sees(self, project: str, sensitivity: int) -> bool:
        """The visibility rule, for a record in this view's own bucket."""
        return sensitivity <= self.max_level and (self.all_projects or project in ("", self.project))

    def by_bucket(self) -> dict[BucketName, list[View]]:
        """This view and those it also reads, its own bucket first."""
        grouped: dict[BucketName, list[View]] = {}
        for view in (self, *self.also):
            grouped.setdefault(view.bucket, []).append(view)
        return grouped

    def for_any_user(self) -> list[View]:
        """This view, with the other projects of a key that has several. What is shared is one user's only."""
        return [self, *(other for other in self.also if other.project_only and other.bucket == self.bucket)]

    def require_writable(self, sensitivity: int = 0) -> None:
        if self.read_only:
            raise InvalidInput("A view made with project=ALL only reads; write through one project or none.")
        if sensitivity > self.max_level:
            raise InvalidInput(
                f"This view is limited to {SENSITIVITIES[self.max_level]} sensitivity and cannot write "
                f"{SENSITIVITIES[sensitivity]}; pass a lower sensitivity or use a wider view."
            )

    def narrowed(
        self,
        *,
        tenant: object = UNSET,
        user: object = UNSET,
        agent: object = UNSET,
        project: object = UNSET,
        max_sensitivity: object = UNSET,
        also: tuple[View, ...] = (),
    ) -> View:
        view = replace(
            self,
            tenant=_part("tenant", self.tenant, tenant),
            user=_part("user", self.user, user),
            agent=_part("agent", self.agent, agent),
        )
        if view.tenant != self.tenant and (self.user or self.agent):
            raise InvalidInput("A view of a user or agent cannot move to a tenant; choose the tenant first.")
        view = view.in_project(project)
        cap = self.max_level if max_sensitivity is UNSET else level(max_sensitivity, "max_sensitivity")
        if cap > self.max_level:
            raise InvalidInput(
                f"This view is limited to {SENSITIVITIES[self.max_level]}, and scope() only narrows; "
                "start from a wider view."
            )
        shared = (*self.also, *(part for other in also for part in (other, *other.also)))
        capped = (replace(other, also=(), max_level=min(cap, other.max_level)) for other in shared)
        return replace(view, max_level=cap, also=tuple(dict.fromkeys(capped)))

    def in_project(self, project: object) -> View:
        if project is UNSET:
            return self
        if project is not ALL:
            return replace(self, project=_part("project", self.project, project), all_projects=False)
        if self.project:
            raise InvalidInput("A view of one project cannot widen to ALL; start from a wider view.")
        return replace(self, all_projects=True, read_only=True)


def _part(name: str, current: str, wanted: object) -> str:
    if wanted is UNSET:
        return current
    if wanted is None or wanted == "":
        raise InvalidInput(f"{name} is {wanted!r}; give a name, or leave {name} out to mean the default.")
    checked = checks.label(wanted, name)
    if current and checked != current:
        raise InvalidInput(f"This view already has a {name}, and scope() only narrows; use a wider view.")
    return checked
