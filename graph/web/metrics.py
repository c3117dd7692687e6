"""Prometheus metrics. Counters are this process's own, and gauges come from the ledger."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from graph.service.desk import RefundDesk


class Metrics:
    def __init__(self, desk: RefundDesk) -> None:
        self._desk, registry = desk, CollectorRegistry()
        self._registry = registry
        ProcessCollector(registry=registry)
        self.requests = Histogram(
            "refund_graph_http_request_seconds", "HTTP requests", ["route", "status"], registry=registry
        )
        self._calls = Counter("refund_graph_model_calls", "Answers from the model", registry=registry)
        self._tokens = Counter("refund_graph_model_tokens", "Tokens used", ["kind"], registry=registry)
        self._open = Gauge("refund_graph_open_refunds", "Refunds that are not final", ["status"], registry=registry)
        self._stuck = Gauge("refund_graph_stuck_refunds", "Refunds that need a person", registry=registry)
        self._failing = Gauge("refund_graph_failing_messages", "Messages that are being retried", registry=registry)
        self._oldest = Gauge("refund_graph_oldest_wait_seconds", "Age of the oldest approval", registry=registry)
        self._with_staff = Gauge("refund_graph_cases_with_staff", "Conversations with staff", registry=registry)
        self._input, self._output = self._tokens.labels("input"), self._tokens.labels("output")
        desk.watch_usage(self._used)

    def _used(self, input_tokens: int, output_tokens: int) -> None:
        self._calls.inc()
        self._input.inc(input_tokens)
        self._output.inc(output_tokens)

    def render(self) -> bytes:
        backlog = self._desk.backlog()
        for status, count in backlog.open_refunds.items():
            self._open.labels(status).set(count)
        self._stuck.set(backlog.stuck_refunds)
        self._failing.set(backlog.failing_messages)
        self._oldest.set(backlog.oldest_wait_seconds)
        self._with_staff.set(backlog.cases_with_staff)
        return generate_latest(self._registry)
