"""What a job remembers from run to run, and what its agents have spent."""

from dataclasses import dataclass
from datetime import datetime

from matins.core.model.run import MonitorState, Output
from matins.core.model.time import DAY
from matins.core.model.values import DEFAULT_TENANT
from matins.store.leases import Lease
from matins.store.repository import Repository, decompress, text, with_moments
from matins.store.rules import Rules

_MICROS = 1_000_000


@dataclass(frozen=True, slots=True)
class Spent:
    tokens: int
    cost: float


@dataclass(frozen=True, slots=True)
class Budget:
    budget: float
    spent: float


@dataclass(frozen=True, slots=True)
class Answer:
    """A job's last good output that was not silent, and how its latest run ended."""

    text: str | None
    at: datetime | None
    last_status: str | None
    last_at: datetime | None
    last_error: str | None


class JobMemory(Repository):
    def answer(self, job_id: str, tenant: str | None) -> Answer | None:
        """None if that tenant has no such job."""
        [fields] = self._hashes(self._keys.job, [job_id])
        if not fields or text(self._read("HGET", self._keys.job_tenants, job_id) or b"") != (tenant or ""):
            return None
        with self._redis() as redis:
            value, at = redis.hmget(self._keys.memory + job_id, "answer", "answered_at")
        job = with_moments(fields | {"answered_at": text(at or b"")}, "answered_at", "last_run_at")
        said = Output.model_validate_json(decompress(value)).output if value else None
        return Answer(
            said, job["answered_at"], job.get("last_status"), job["last_run_at"], job.get("last_error")
        )

    def seen(self, job_id: str) -> MonitorState | None:
        value = self._get(job_id, "seen")
        return MonitorState.model_validate_json(decompress(value)) if value else None

    def last_digest(self, job_id: str) -> str | None:
        """Of the output of its last run that succeeded."""
        return text(value) if (value := self._get(job_id, "digest")) else None

    def recall(self, job_id: str, kind: str) -> dict[str, str]:
        """Everything of one kind, such as the job's notes."""
        key = self._keys.memory + job_id
        names = sorted(name for name in map(text, self._read("HKEYS", key)) if name.startswith(f"{kind}:"))
        values = zip(names, self._read("HMGET", key, *names) if names else [], strict=True)
        return {name.partition(":")[2]: text(value) for name, value in values if value}

    def remember(self, job_id: str, kind: str, name: str, value: str) -> None:
        """An empty value forgets."""
        self._call("jobs/remember", job_id=job_id, name=f"{kind}:{name}", value=value)

    def spent_today(self, job_id: str) -> tuple[Spent, Spent, int]:
        """The job's and everyone's, and the time until the day ends. A day is UTC's."""
        now = int(self._call("fleet/now"))
        names = [f"{who}{what}" for who in (f"{job_id}:", "") for what in ("tokens", "cost")]
        counts = [int(each or 0) for each in self._read("HMGET", f"{self._keys.spent}{now // DAY}", *names)]
        return Spent(counts[0], counts[1] / _MICROS), Spent(counts[2], counts[3] / _MICROS), DAY - now % DAY

    def tenant_budget(self, tenant: str | None) -> Budget | None:
        budget = Rules(self._scripts).of_tenant(tenant).daily_budget
        return Budget(budget, *self.tenants_spent_today([tenant or DEFAULT_TENANT])) if budget else None

    def tenants_spent_today(self, tenants: list[str]) -> list[float]:
        key = f"{self._keys.spent}{int(self._call('fleet/now')) // DAY}"
        with self._redis() as redis:
            return [
                int(each or 0) / _MICROS
                for each in redis.hmget(key, [f"tenant {each}:cost" for each in tenants])
            ]

    def charge(
        self, lease: Lease, account: str, call: int, tokens: tuple[int, int], cost: float | None
    ) -> None:
        """Count one model call: its input and output tokens, and its price if that is known."""
        micros = None if cost is None else max(round(cost * _MICROS), int(cost > 0))
        self._call(
            "runs/charge",
            id=lease.id,
            account=account,
            call=f"{lease.token} {call}",
            input=tokens[0],
            output=tokens[1],
            cost=micros,
        )

    def _get(self, job_id: str, name: str) -> bytes | None:
        value: bytes | None = self._read("HGET", self._keys.memory + job_id, name)
        return value
