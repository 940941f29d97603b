"""Prometheus metrics of one service process."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

_BUCKETS = (0.001, 0.005, 0.02, 0.1, 0.5, 2, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Histogram(
            "evis_request_seconds",
            "Time to answer, a long poll's wait included.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self.reports = Counter(
            "evis_reports", "Reports acknowledged, repeats too.", ["outcome"], registry=registry
        )
        self._trials = Gauge(
            "evis_trials", "Unfinished trials of all processes.", ["state"], registry=registry
        )
        self._searches = Gauge(
            "evis_searches", "Unfinished searches and collections.", ["status"], registry=registry
        )
        self._waiting = Gauge("evis_waiting_requests", "Long polls asleep.", registry=registry)

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).observe(seconds)

    def render(self, trials: dict[str, int], searches: dict[str, int], waiting: int) -> bytes:
        for gauge, counts in ((self._trials, trials), (self._searches, searches)):
            for label, count in counts.items():
                gauge.labels(label).set(count)
        self._waiting.set(waiting)
        return generate_latest(self._registry)
