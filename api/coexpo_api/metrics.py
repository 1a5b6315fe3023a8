"""The state of the whole service as Prometheus metrics, read from the database at each scrape."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from coexpo_store import jobs, quotas
from coexpo_store.database import Database
from coexpo_store.queue import steps


class ServiceCollector(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        with self._database.read() as db:
            by_status, queue = jobs.count_by_status(db), steps.queue_by_user(db)
            workers, usage = [row for row in steps.list_workers(db) if row.alive], quotas.usage_by_user(db)
        family = GaugeMetricFamily("coexpo_jobs", "Stored jobs.", labels=["status"])
        for status, count in by_status.items():
            family.add_metric([status], count)
        yield family
        waits = (row.longest_wait_seconds for row in queue)
        for name, meaning, value in [
            ("steps_running", "Steps that a worker holds.", sum(row.running_steps for row in queue)),
            ("steps_waiting", "Steps that wait for a slot.", sum(row.waiting_steps for row in queue)),
            ("longest_wait_seconds", "The age of the oldest waiting step.", max(waits, default=0)),
            ("workers", "Workers that are alive.", len(workers)),
            ("slots", "Their compute processes.", sum(row.slots for row in workers)),
            ("stored_bytes", "Datasets, draws and results.", sum(row.stored_bytes for row in usage)),
        ]:
            yield GaugeMetricFamily(f"coexpo_{name}", meaning, value)
        spent = sum(row.compute_seconds for row in usage)
        yield CounterMetricFamily("coexpo_compute_seconds", "Time spent on steps.", spent)
