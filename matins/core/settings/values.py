"""Kinds of value that several settings share."""

from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, SecretStr
from pydantic_settings import NoDecode

from matins.core.errors import InputError
from matins.core.model.base import Model, Text
from matins.core.model.time import Rungs
from matins.core.model.values import check_url
from matins.core.schedule.zones import zone_name


class Section(Model):
    model_config = ConfigDict(extra="forbid")


def secret_url(*schemes: str) -> AfterValidator:
    example = f"{schemes[0]}://host"
    return AfterValidator(lambda url: SecretStr(check_url(url.get_secret_value().strip(), schemes, example)))


def _check_zone(name: str) -> str:
    try:
        return zone_name(name)
    except InputError as error:
        raise ValueError(str(error)) from None


def minutes(*counts: int) -> list[timedelta]:
    return [timedelta(minutes=count) for count in counts]


Ladder = Annotated[Rungs, NoDecode]
Zone = Annotated[Text, AfterValidator(_check_zone)]
