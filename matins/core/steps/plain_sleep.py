"""A sleep outside a run, which has no worker to read its span."""

import time

from matins.core.model.step import wake_time
from matins.core.model.time import SECOND


def plain_sleep(spelled: str) -> None:
    now = round(time.time() * SECOND)
    time.sleep(max(wake_time(spelled, now) - now, 0) / SECOND)
