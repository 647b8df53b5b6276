"""Slack and Discord both take a bot token, or an incoming webhook that stands for one channel."""

from abc import abstractmethod

from matins.core.model.target import Target
from matins.core.model.values import check_url
from matins.core.settings.platforms import BotOrWebhook
from matins.delivery.platforms.base import ChatAdapter, secret

# As a chat id: the webhook in the settings, which is a credential and so is read at send time.
WEBHOOK = "webhook"


class BotOrWebhookAdapter(ChatAdapter):
    address_pattern: str
    address_fix: str

    @property
    @abstractmethod
    def config(self) -> BotOrWebhook: ...

    def target(self, address: str) -> Target:
        if "://" in address:
            url = check_url(address, ("http", "https"), f"{self.platform}:https://host/path")
            return Target(platform=self.platform, chat_id=url)
        return self._matching(address, self.address_pattern, self.address_fix)

    def home(self) -> str | None:
        config = self.config
        return WEBHOOK if config.webhook_url and not (config.token and config.home) else config.home

    def lacks(self, target: Target) -> str | None:
        name = self.platform.upper()
        if target.chat_id == WEBHOOK and not self.config.webhook_url:
            return f"{name}_WEBHOOK_URL, or webhook_url under [platforms.{self.platform}]"
        if not self.webhook(target) and not self.config.token:
            return f"{name}_BOT_TOKEN, or token under [platforms.{self.platform}]"
        return None

    def holds_credentials(self, target: Target) -> bool:
        return "://" in target.chat_id

    def webhook(self, target: Target) -> str | None:
        """The URL to post to, unless the bot posts."""
        if target.chat_id == WEBHOOK:
            return secret(self.config.webhook_url)
        return target.chat_id if "://" in target.chat_id else None
