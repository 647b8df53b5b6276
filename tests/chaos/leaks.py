"""What stays in the store once every job is removed, and all that is kept has had its time."""

import re
from collections import Counter

from matins.beat.pruning import Pruning
from matins.beat.releasing import Releasing
from matins.core.model.time import DAY, instant
from matins.store import Store
from matins.store.connection import connect

# One of each, or one for each tenant, or a list with a cap. Celery's own are among them.
_LASTING = re.compile(
    "format|oldest-reader|sequence|consumed|totals|limits|rules|secrets|clock|roles|role-details|mishaps|_kombu.*"
    "|(kept-)?audit.*|tenant:[^:]+:(totals|audit)|told|entries|old-questions|questions(:.*)?|file-bytes"
)


def leaked_keys(client, server):
    """A count for each kind of key. The roles must have stopped."""
    for entry in client.inbox():
        client.acknowledge(entry.id)
    client.remove_many(all=True)
    later = instant(client.status().now) + 400 * DAY
    with connect(server.url) as redis:
        store = Store(redis, server.url, "matins", clock=lambda: later)
        Releasing(store, finisher=None).run_once()  # a beat's last look at the waitlists
        for id in store.questions.due(10_000):  # and at the questions that closed just before it stopped
            store.questions.tend(id, stored.changes if (stored := store.questions.look(id)) else 0)
        pruning = Pruning(store)
        while pruning.run_once() == 0 or store.files.sweep()[0]:
            pass

    redis = server.client
    listed = {f"entry:{id.decode()}" for id in redis.lrange("matins:told", 0, -1)}
    listed |= {f"question:{id.decode()}" for id in redis.lrange("matins:old-questions", 0, -1)}
    names = (key.decode().removeprefix("matins:") for key in redis.scan_iter(count=1000))
    left = [name for name in names if not _LASTING.fullmatch(name) and name not in listed]
    kinds = Counter(name.partition(":")[0] for name in left if redis.ttl(f"matins:{name}") == -1)
    kinds["file-bytes"] += int(redis.get("matins:file-bytes") or 0) != 0
    for index, most in (("entries", "told"), ("questions", "old-questions")):
        kinds[index] += redis.zcard(f"matins:{index}") > redis.llen(f"matins:{most}")
    return +Counter({f"keys leaked: {kind}": count for kind, count in kinds.items()})
