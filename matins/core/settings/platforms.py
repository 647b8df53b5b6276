"""The `[platforms.*]` sections."""

import os
import re
from typing import Annotated, Any, Self
from urllib.parse import quote

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import NoDecode

from matins.core.model.base import CommaSeparated, Text, quoted
from matins.core.model.values import HttpUrl
from matins.core.settings.values import Section, secret_url

MAILBOX = r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[A-Za-z0-9][A-Za-z0-9.-]{0,252}"

# The variables that other tools read. Each serves where its key is not set.
_USUAL = {
    "telegram": {"token": "TELEGRAM_BOT_TOKEN", "home": "TELEGRAM_HOME_CHANNEL"},
    "slack": {"token": "SLACK_BOT_TOKEN", "webhook_url": "SLACK_WEBHOOK_URL", "home": "SLACK_HOME_CHANNEL"},
    "discord": {
        "token": "DISCORD_BOT_TOKEN",
        "webhook_url": "DISCORD_WEBHOOK_URL",
        "home": "DISCORD_HOME_CHANNEL",
    },
    "matrix": {
        "token": "MATRIX_ACCESS_TOKEN",
        "api_url": "MATRIX_HOMESERVER",
        "home": "MATRIX_HOME_ROOM MATRIX_HOME_CHANNEL",
    },
    "ntfy": {"token": "NTFY_TOKEN", "api_url": "NTFY_SERVER_URL", "home": "NTFY_HOME_CHANNEL NTFY_TOPIC"},
    "email": {"url": "SMTP_URL", "sender": "EMAIL_ADDRESS", "home": "EMAIL_HOME_ADDRESS"},
}


def add_usual_variables(values: dict[str, Any]) -> dict[str, str]:
    """Fill in `values` from the platforms' usual variables. Returns the variable that each such key came from."""
    environment = {"SMTP_URL": _smtp_url_from_parts(), **os.environ}
    sources = {}
    for platform, keys in _USUAL.items():
        for key, names in keys.items():
            name = next((name for name in names.split() if environment.get(name)), None)
            platforms = values.setdefault("platforms", {}) if name else None
            section = platforms.setdefault(platform, {}) if isinstance(platforms, dict) else None
            if name and isinstance(section, dict) and key not in section:
                section[key] = environment[name].strip()
                sources[f"platforms.{platform}.{key}"] = name
    return sources


def _smtp_url_from_parts() -> str:
    host, port, user, password = (
        os.environ.get(f"EMAIL_{name}", "") for name in ("SMTP_HOST", "SMTP_PORT", "ADDRESS", "PASSWORD")
    )
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if password else ""
    return host and f"smtp://{login}{host}:{port or 587}"


def _check_signing_secret(secret: SecretStr) -> SecretStr:
    key = secret.get_secret_value().removeprefix("whsec_")
    if not re.fullmatch(r"[A-Za-z0-9+/]{2,}={0,2}", key) or len(key.rstrip("=")) % 4 == 1:
        raise ValueError("it should be whsec_ and then base64, such as `openssl rand -base64 32` prints")
    return secret


def _check_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]*", value := token.get_secret_value().strip()):
        raise ValueError("it holds a space or a character that no token has; copy it again")
    return SecretStr(value)


def _check_sender(sender: str) -> str:
    if not re.fullmatch(rf"{MAILBOX}|[^<>\r\n]*<{MAILBOX}>", sender):
        raise ValueError("write it like matins@example.org, or Matins <matins@example.org>")
    return sender


_Token = Annotated[SecretStr, AfterValidator(_check_token)]
_SigningSecret = Annotated[SecretStr, AfterValidator(_check_signing_secret)]
_ApiUrl = Annotated[HttpUrl, AfterValidator(lambda url: url.rstrip("/"))]
# People write a numeric chat id without quotes.
_Address = Annotated[Text, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


def _usual(platform: str, key: str, example: str, what: str = "") -> Any:
    variable = _USUAL[platform][key].split()[0]
    return Field(None, description=f"{what} Default: {variable}.".strip(), examples=[example])


def _api(url: str) -> Any:
    return Field(url, description="Where its API is.")


def _as_texts(value: object) -> object:
    return [
        str(each) if type(each) is int else each for each in (value if isinstance(value, list) else [value])
    ]


def _user_ids(pattern: str, fix: str) -> AfterValidator:
    def check(ids: list[str]) -> list[str]:
        for id in ids:
            if not re.fullmatch(pattern, id):
                raise ValueError(f"{quoted(id)} is not a user's id, and a name can change hands; {fix}")
        return ids

    return AfterValidator(check)


_Users = Annotated[list[Text], NoDecode, CommaSeparated, BeforeValidator(_as_texts)]


def _allowed(example: str) -> Any:
    return Field([], description="The ids of the people who may answer and reply.", examples=[[example]])


class Listens(Section):
    listen: bool = Field(False, description="Take answers and replies from its chats.")
    allowed_users: _Users = []

    @model_validator(mode="after")
    def _check_users(self) -> Self:
        if self.listen and not self.allowed_users:
            raise ValueError("listen needs allowed_users, or nobody could answer. List their ids")
        return self


class Webhook(Section):
    secret: _SigningSecret | None = Field(
        None,
        description="Signs webhooks. Default: made once per store; `matins secret webhook` prints it.",
        examples=["whsec_..."],
    )
    secrets: dict[Text, _SigningSecret] = Field(
        {},
        description="By a destination's name: a secret that signs for that destination alone.",
        examples=[{"ops": "whsec_..."}],
    )


class Telegram(Listens):
    token: _Token | None = _usual("telegram", "token", "...")
    home: _Address | None = _usual("telegram", "home", "-1001234567890")
    api_url: _ApiUrl = _api("https://api.telegram.org")
    allowed_users: Annotated[_Users, _user_ids(r"[0-9]{1,19}", "write its number, such as 123456789")] = (
        _allowed("123456789")
    )


class BotOrWebhook(Section):
    token: _Token | None = None
    webhook_url: Annotated[SecretStr, secret_url("https", "http")] | None = None
    home: _Address | None = None
    api_url: _ApiUrl = ""


class Slack(Listens, BotOrWebhook):
    token: _Token | None = _usual("slack", "token", "xoxb-...")
    webhook_url: Annotated[SecretStr, secret_url("https", "http")] | None = _usual(
        "slack", "webhook_url", "https://hooks.slack.com/services/...", "An incoming webhook."
    )
    home: _Address | None = _usual("slack", "home", "C0123456789")
    api_url: _ApiUrl = _api("https://slack.com/api")
    allowed_users: Annotated[
        _Users, _user_ids(r"[UW][A-Z0-9]{2,20}", "write the member ID, such as U0123456789")
    ] = _allowed("U0123456789")


class Discord(BotOrWebhook):
    token: _Token | None = _usual("discord", "token", "...")
    webhook_url: Annotated[SecretStr, secret_url("https", "http")] | None = _usual(
        "discord", "webhook_url", "https://discord.com/api/webhooks/...", "An incoming webhook."
    )
    home: _Address | None = _usual("discord", "home", "112233445566778899")
    api_url: _ApiUrl = _api("https://discord.com/api/v10")


class Matrix(Listens):
    token: _Token | None = _usual("matrix", "token", "...")
    home: _Address | None = _usual("matrix", "home", "!abc:example.org")
    api_url: _ApiUrl | None = _usual("matrix", "api_url", "https://matrix.example.org", "The homeserver.")
    allowed_users: Annotated[_Users, _user_ids(r"@[^\s:]+:\S+", "write it like @me:example.org")] = _allowed(
        "@me:example.org"
    )


class Ntfy(Section):
    token: _Token | None = _usual("ntfy", "token", "tk_...")
    home: _Address | None = _usual("ntfy", "home", "my-topic")
    api_url: _ApiUrl = Field("https://ntfy.sh", description="The server; or NTFY_SERVER_URL.")
    listen: bool = Field(
        False, description="Give questions buttons. Whoever can read the topic can press them."
    )
    allowed_users: _Users = Field(
        [], description="It has no effect, since ntfy does not say who pressed a button."
    )


class Email(Section):
    url: Annotated[SecretStr, secret_url("smtp", "smtps")] | None = _usual(
        "email", "url", "smtp://user:password@host:587", "smtps:// for TLS from the start."
    )
    sender: Annotated[Text, AfterValidator(_check_sender)] | None = _usual(
        "email", "sender", "matins@example.org"
    )
    home: _Address | None = _usual("email", "home", "me@example.org")


class Platforms(Section):
    webhook: Webhook = Field(default_factory=Webhook.model_construct)
    telegram: Telegram = Field(default_factory=Telegram.model_construct)
    slack: Slack = Field(default_factory=Slack.model_construct)
    discord: Discord = Field(default_factory=Discord.model_construct)
    matrix: Matrix = Field(default_factory=Matrix.model_construct)
    ntfy: Ntfy = Field(default_factory=Ntfy.model_construct)
    email: Email = Field(default_factory=Email.model_construct)
    apprise: dict[Text, SecretStr] = Field(
        {},
        description="Apprise URLs by name: --deliver apprise:phone",
        examples=[{"phone": "pover://user@token"}],
    )
