"""The `[celery.APP]` sections: other applications' Celery, to which jobs send tasks."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, JsonValue, SecretStr

from matins.core.errors import InputError
from matins.core.model.base import Text, did_you_mean, quoted
from matins.core.settings.values import Section


def _check_broker(url: SecretStr) -> SecretStr:
    if not re.match(r"[\w+]+://", url.get_secret_value()):
        raise ValueError(
            "it is not a URL; write it like redis://localhost:6379/0 or amqp://user:password@host//"
        )
    return url


def is_readable_backend(url: str) -> bool:
    """A database's results are pickled, Django's need Django, and rpc's go only to whoever waits for them."""
    return bool(re.match(r"(?!db\+|database|django|rpc|amqp)[\w+-]+://", url))


def _check_backend(url: SecretStr) -> SecretStr:
    if not is_readable_backend(url.get_secret_value()):
        raise ValueError(
            "Matins cannot read that kind. Name one that keeps JSON, such as Redis, or leave it out"
        )
    return url


class CeleryApp(Section):
    broker_url: Annotated[SecretStr, AfterValidator(_check_broker)]
    result_backend: Annotated[SecretStr, AfterValidator(_check_backend)] | None = None
    queue: Text = "celery"
    broker_transport_options: dict[Text, JsonValue] = {}
    result_backend_transport_options: dict[Text, JsonValue] = {}


def chosen_app(apps: Mapping[str, CeleryApp], name: str | None) -> tuple[str, CeleryApp]:
    if name in apps or (name is None and len(apps) == 1):
        return (name := name or next(iter(apps))), apps[name]
    if not apps:
        cause = (
            f"The settings have no [celery.{name or 'APP'}] with the broker_url of the task's application."
        )
    elif name:
        cause = f"The settings have no application {quoted(name)}." + (
            did_you_mean(name, apps) or f" Choose from: {', '.join(apps)}."
        )
    else:
        cause = f"The settings have several applications. Give --celery one of: {', '.join(apps)}."
    raise InputError(cause, field="celery")
