"""The numbered steps that lead from each format to the next. A released step is never changed, moved or removed."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from matins.core.model.secrets import mask_text

Rewritten = tuple[bytes, dict[str, Any]]  # a definition, and what else its script is told of that job


@dataclass(frozen=True, slots=True)
class MigrationStep:
    format: int  # the one that it reads
    script: str
    index: str  # in `Keys`: the sorted set whose members it walks
    size: int  # of a batch, which keeps the script well under 50 ms
    rewrite: Callable[[bytes], Rewritten] | None = None  # for a step that changes definitions


# Format 1 left these out. They are spelled here, since the models' own defaults may change.
_FORMAT_1_DEFAULTS = {
    "deliver": ["local"],
    "timeout": "1h",
    "overlap": "skip",
    "catch_up": "once",
    "pool": "default",
    "inline": False,
    "retries": 0,
}


def _definition_to_2(encoded: bytes) -> Rewritten:
    try:
        job = _FORMAT_1_DEFAULTS | json.loads(encoded)
        whole = json.dumps(job, ensure_ascii=False, separators=(",", ":")).encode()
    except (ValueError, TypeError, RecursionError):
        return b"", {}  # it stays as it is, and is set aside
    action = next((name for name in ("prompt", "inline", "call", "script") if job.get(name)), "command")
    made_by, source = (str(job.get(name) or "") for name in ("made_by", "source"))
    owner = f"job:{made_by}" if made_by else source if source.startswith("mcp:") else None
    said = next(filter(None, map(job.get, ("command", "prompt", "script", "call"))), "")
    return whole, {
        "label": " ".join(mask_text(str(said)[:4000]).split())[:200].casefold(),
        "overlap": str(job["overlap"]),
        "needs": action,
        "owner": owner,
        "made_by": made_by or None,
    }


STEPS = [
    MigrationStep(1, "migrations/to_2/jobs", "jobs", 250, _definition_to_2),
    MigrationStep(1, "migrations/to_2/runs", "history", 500),
    MigrationStep(1, "migrations/to_2/entries", "open", 100),
    MigrationStep(1, "migrations/to_2/entries", "dead", 100),
    MigrationStep(1, "migrations/to_2/lanes", "lane_leases", 100),
]

FIRST_STEPS = {step.format: number for number, step in reversed(list(enumerate(STEPS)))}
