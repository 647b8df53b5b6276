"""A place to send to."""

from matins.core.model.base import Model
from matins.core.model.secrets import mask_text


class Target(Model):
    """Ids stay text: some platforms' ids do not fit a float, and some are not numbers."""

    platform: str
    chat_id: str
    thread_id: str | None = None

    def __str__(self) -> str:
        return ":".join(part for part in (self.platform, self.chat_id, self.thread_id) if part)

    def masked(self) -> "Target":
        # A plug-in's address is split at its first colon, which may be a URL's.
        thread = self.thread_id and mask_text(f":{self.thread_id}")[1:]
        return self.model_copy(update={"chat_id": mask_text(self.chat_id), "thread_id": thread})

    @property
    def label(self) -> str:
        """The spelling that may be shown."""
        return mask_text(str(self))


class ChatPlace(Model):
    """Where a person wrote a message, and so where the answer belongs."""

    target: Target
    message_id: str
