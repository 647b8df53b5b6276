"""The outage notice: what a lane is told about the entries that died while it was unreachable."""

from matins.core.model.entry import Entry, Message
from matins.core.model.ids import derive
from matins.delivery import notices
from matins.store.entries import ClaimedEntry, Entries


def outage_notice(entries: Entries, claimed: ClaimedEntry) -> tuple[Entry, Message]:
    """Written afresh for each try. Raises ValueError if none of the entries can be read."""
    unheard = entries.messages(claimed.unheard)
    if not unheard:
        raise ValueError("there is nothing to tell of")
    entry, latest = unheard[-1]
    body = notices.outage(unheard, claimed.unheard_total)
    notice = {
        "type": "delivery.missed",
        "heading": "",
        "body": body,
        "markdown": False,
        "failure_targets": [],
    }
    # The same news has the same idempotency key, and other news, such as a second death, another.
    id = derive("standing", body, *(each.retry_count for each, _ in unheard))
    return entry.model_copy(update={"id": id}), latest.model_copy(update=notice)
