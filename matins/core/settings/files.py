"""The `[files]` section."""

from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, ByteSize, Field, SecretStr

from matins.core.model.base import Text
from matins.core.model.time import Duration, at_least
from matins.core.model.values import HttpUrl, check_url
from matins.core.settings.values import Section


class Files(Section):
    max_size: ByteSize = Field(
        ByteSize(512_000_000), ge=0, description="Of all the files in the store, such as `512MB`."
    )
    link_for: Annotated[Duration, at_least("1s")] = Field(
        timedelta(days=7), description="How long a link to a file works."
    )
    url: Annotated[Text, AfterValidator(lambda url: check_url(url, ("s3",), "s3://bucket/prefix"))] | None = (
        Field(
            None,
            description="Keep new files in this bucket, and not in the store.",
            examples=["s3://bucket/matins"],
        )
    )
    endpoint: HttpUrl | None = Field(
        None,
        description="For a service other than AWS. Default: AWS_ENDPOINT_URL.",
        examples=["http://127.0.0.1:8333"],
    )
    region: Text | None = Field(None, description="Default: AWS_REGION.", examples=["eu-central-1"])
    access_key: SecretStr | None = Field(
        None, description="Default: AWS_ACCESS_KEY_ID, or the host's role.", examples=["..."]
    )
    secret_key: SecretStr | None = Field(
        None, description="Default: AWS_SECRET_ACCESS_KEY.", examples=["..."]
    )
