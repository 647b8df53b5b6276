"""Health checks, and Prometheus metrics. They come from the store, so any one process gives the whole fleet's."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import TypeVar, get_args

from fastapi import APIRouter, Request, Response
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from matins.client.internal import Client
from matins.core.model.entry import Outcome
from matins.core.model.limits import Group, Tenant
from matins.core.model.queues import DELIVERIES, RUNS
from matins.core.model.run import FINAL_STATES
from matins.core.model.status import BUCKETS, RoleKind
from matins.web.caller import CurrentCaller, open_to

router = APIRouter(include_in_schema=False)

_MOST_QUEUES = 50  # a pool's name is anyone's to choose, and a label's values must be few
_MOST_NAMED = 50  # groups, and tenants

_Limited = TypeVar("_Limited", Group, Tenant)


@router.api_route("/healthz", methods=["GET", "HEAD"])
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.api_route("/readyz", methods=["GET", "HEAD"])
def ready(request: Request) -> dict[str, str]:
    request.app.state.client.now()
    return {"status": "ok"}


@router.get("/metrics")
@open_to("read")
def metrics(caller: CurrentCaller) -> Response:
    return Response(
        generate_latest(_Collector(caller.client, with_groups=not caller.token.tenant)),
        media_type="text/plain; version=0.0.4",
    )


class _Collector:
    def __init__(self, client: Client, *, with_groups: bool) -> None:
        self._client, self._monitor, self._with_groups = client, client.monitor, with_groups

    def collect(self) -> Iterator[Metric]:
        yield from self._totals(Counter(self._monitor.totals()))
        yield from self._levels()
        yield from self._queues()
        if self._with_groups:  # they are shared by all tenants
            yield from _usage("group", _busiest(self._client.groups()))
        yield from self._tenants()

    def _totals(self, totals: Counter[str]) -> Iterator[Metric]:

        for name, stored, label, values, about in (
            ("runs", "runs", "state", FINAL_STATES, "Runs that ended, and occurrences that did not run."),
            (
                "run_retries",
                "reruns",
                "cause",
                ("failed", "lost", "stopped"),
                "Runs that were queued for another attempt.",
            ),
            ("sends", "sends", "outcome", get_args(Outcome), "Attempts to send an entry."),
            ("model_tokens", "tokens", "direction", ("input", "output"), "Tokens that agents used."),
        ):
            yield _labelled(
                CounterMetricFamily, name, about, label, {each: totals[f"{stored} {each}"] for each in values}
            )
        yield CounterMetricFamily(
            "matins_send_retries", "Attempts after an entry's first.", totals["resends"]
        )
        yield CounterMetricFamily("matins_entry_deaths", "Entries that were given up on.", totals["deaths"])
        yield CounterMetricFamily(
            "matins_model_cost_dollars", "What agents cost, where known.", totals["micros"] / 1e6
        )
        for name, about in (
            ("lateness", "From an occurrence to its start."),
            ("duration", "How long an attempt took."),
        ):
            counts = accumulate(totals[f"{name} {bound}"] for bound in (*BUCKETS, "more"))
            bounds = [*(str(bound / 1000) for bound in BUCKETS), "+Inf"]
            buckets = list(zip(bounds, counts, strict=True))
            yield HistogramMetricFamily(
                f"matins_run_{name}_seconds", about, buckets, totals[f"{name} sum"] / 1000
            )

    def _levels(self) -> Iterator[Metric]:
        counts, roles = self._monitor.counts(), self._monitor.roles()
        for name, about, value in (
            ("jobs", "Jobs that are stored.", counts.jobs),
            ("scheduled_jobs", "Jobs that have a next time.", counts.scheduled),
            ("failing_jobs", "Jobs with an open incident.", counts.failing),
            ("sleeping_runs", "Runs that wait, and hold no worker.", counts.waiting),
            ("open_questions", "Questions that wait for an answer.", counts.questions),
            ("unreadable_jobs", "Jobs that were set aside.", len(self._monitor.unreadable_jobs())),
            (
                "blocked",
                "1 while the broker or the replicas are out of reach.",
                int(bool(self._monitor.blockages())),
            ),
            (
                "group_waiting_runs",
                "Runs that wait for a group's or a tenant's limit.",
                counts.waiting_for_group,
            ),
            ("running_runs", "Runs that workers hold.", counts.running),
            ("undelivered_entries", "Entries that are still being tried.", counts.undelivered),
            ("dead_entries", "Entries that were given up on, and wait to be replayed.", counts.dead),
            ("inbox_entries", "Results that had nowhere to go.", counts.inbox),
            (
                "overdue_seconds",
                "How long the most overdue job has waited for a beat.",
                self._monitor.overdue() / 1000,
            ),
        ):
            yield GaugeMetricFamily(f"matins_{name}", about, value)
        for name, about, stuck in (
            ("live", "Processes that are alive.", False),
            ("stuck", "Those that take no work.", True),
        ):
            kinds = Counter(role.kind for role in roles if role.stuck or not stuck)
            yield _labelled(
                GaugeMetricFamily,
                f"{name}_roles",
                about,
                "role",
                {each: kinds[each] for each in get_args(RoleKind)},
            )

    def _queues(self) -> Iterator[Metric]:
        survey = self._monitor.queues()
        depths: dict[str, float] = {RUNS: 0, DELIVERIES: 0}
        ages = dict(depths)
        for backlog in sorted(survey.backlogs, key=lambda each: each.queue):
            queue = backlog.queue if backlog.queue in depths or len(depths) < _MOST_QUEUES else "other"
            depths[queue] = depths.get(queue, 0) + backlog.count
            ages[queue] = max(ages.get(queue, 0), (survey.now - backlog.oldest) / 1000)
        yield _labelled(GaugeMetricFamily, "queue_depth", "Messages that wait to be taken.", "queue", depths)
        yield _labelled(
            GaugeMetricFamily, "queue_age_seconds", "How long the oldest has waited.", "queue", ages
        )

    def _tenants(self) -> Iterator[Metric]:
        tenants = _busiest(self._client.tenants())
        yield from _usage("tenant", tenants)
        for name, about, values in (
            ("jobs", "Jobs that it has.", {each.name: each.jobs for each in tenants}),
            (
                "spent_today_dollars",
                "What its agents have cost in this UTC day.",
                {each.name: each.spent_today for each in tenants},
            ),
            (
                "daily_budget_dollars",
                "What they may cost.",
                {each.name: each.daily_budget for each in tenants if each.daily_budget},
            ),
        ):
            yield _labelled(GaugeMetricFamily, f"tenant_{name}", about, "tenant", values)


def _busiest(found: list[_Limited]) -> list[_Limited]:
    """Those that something waits for come first, since the alerts are about them."""

    def load(each: Group | Tenant) -> tuple[float, ...]:
        if isinstance(each, Group):
            return each.waiting, each.running, each.started
        is_spent = bool(each.daily_budget and each.spent_today >= each.daily_budget)
        return bool(each.waiting or is_spent), each.waiting, each.running, each.spent_today, each.jobs

    return sorted(found, key=load, reverse=True)[:_MOST_NAMED]


def _usage(kind: str, found: Sequence[Group | Tenant]) -> Iterator[Metric]:
    for name, about, values in (
        ("running", "Runs that hold a place in it.", {each.name: each.running for each in found}),
        ("waiting", "Runs that wait for its limit.", {each.name: each.waiting for each in found}),
        (
            "concurrency",
            "Runs that it allows at once.",
            {each.name: each.concurrency for each in found if each.concurrency},
        ),
    ):
        yield _labelled(GaugeMetricFamily, f"{kind}_{name}", about, kind, values)


def _labelled(
    kind: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    about: str,
    label: str,
    values: Mapping[str, float],
) -> Metric:
    family = kind(f"matins_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
