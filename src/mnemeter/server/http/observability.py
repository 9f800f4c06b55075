"""Prometheus metrics: a view's behavioural snapshot, and this process's latencies."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily

from mnemeter.model.queries import RecallReport
from mnemeter.model.results import Metrics

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_LABELS = {"records_by_type": "type", "salience_distribution": "band"}
_OF_THE_LOG = {
    "recalls": "Recalls in the log, of every user in the caller's scope.",
    "median_seconds": "The median time that they took.",
    "p95_seconds": "The time within which 95% of them ended.",
    "empty_share": "The share that found nothing.",
    "weak_share": "The share that found only weak matches.",
    "never_used": "Memories that none of them returned.",
    "labels": "Labels given by feedback.",
}


class Latencies:
    """Of every tenant together, so only an administrator may see them."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self._histogram = Histogram(
            "mnemeter_request_duration_seconds",
            "Time to answer an HTTP request.",
            ["operation", "status"],
            buckets=_SECONDS,
            registry=self.registry,
        )

    def observe(self, operation: str, status: int, seconds: float) -> None:
        self._histogram.labels(operation, status).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self.registry)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The numbers of `Memory.metrics` and `recall_report`, and none of their text."""

    metrics: Metrics
    log: RecallReport

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, value in self.metrics.to_dict().items():
            title, about = f"mnemeter_{name}", f"{name} in the caller's scope."
            if name in _LABELS:
                family = GaugeMetricFamily(title, about, labels=[_LABELS[name]])
                for label, count in value.items():
                    family.add_metric([label], count)
                yield family
            elif isinstance(value, int | float):
                yield GaugeMetricFamily(title, about, value=value)
        for name, about in _OF_THE_LOG.items() if self.log.days else ():
            yield GaugeMetricFamily(f"mnemeter_log_{name}", about, value=getattr(self.log, name))

    def text(self) -> bytes:
        return generate_latest(self)
