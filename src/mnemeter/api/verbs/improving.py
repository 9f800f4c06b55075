"""Watching the queries put to a store, labelling them, and tuning the ranker on the labels."""

from __future__ import annotations

from collections.abc import Sequence

from mnemeter.api.verbs.catalogue import Verbs, governs_tenant, reads, writes
from mnemeter.model.queries import LabelPage, RecallPage, RecallReport, Tuning
from mnemeter.tuning import adopting, labels, watching


class Improving(Verbs):
    @governs_tenant
    def set_recall_log(self, days: float | None) -> None:
        """Keep this tenant's queries for so many days. 0 or None turns the log off and erases it."""
        watching.set_recall_log(self._engine, self._view, days)

    @reads
    def recall_log(
        self, *, all_users: bool = False, limit: int = 100, cursor: str | None = None
    ) -> RecallPage:
        """The logged queries, latest first. `all_users` adds the users and agents that are not named."""
        return watching.recall_log(self._engine, self._view, all_users=all_users, limit=limit, cursor=cursor)

    @reads
    def recall_report(self, *, all_users: bool = False, limit: int = 10) -> RecallReport:
        """The log summed up, with its `limit` weakest queries and oldest unused memories."""
        return watching.report(self._engine, self._view, all_users=all_users, limit=limit)

    @writes
    def feedback(self, query: str, *, helpful: Sequence[str] = (), unhelpful: Sequence[str] = ()) -> None:
        """Label a query with the memories that did and did not answer it; with neither, that none does.

        Nothing ranks differently until `tune`.
        """
        labels.feedback(self._engine, self._view, query, helpful, unhelpful)

    @reads
    def labels(self, *, all_users: bool = False, limit: int = 100, cursor: str | None = None) -> LabelPage:
        """What `feedback` stored, latest first."""
        return labels.labels(self._engine, self._view, all_users=all_users, limit=limit, cursor=cursor)

    @governs_tenant
    def tune(self, *, reset: bool = False) -> Tuning:
        """Fit the ranker to this tenant's labels, and adopt the result if it is shown to be better."""
        return adopting.tune(self._engine, self._indexes, self._view, reset=reset)
