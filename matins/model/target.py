"""A place to send to."""

from matins.model.base import Model, Text
from matins.model.secrets import mask_urls


class Target(Model):
    """Ids stay text: some platforms' ids do not fit a float, and some are not numbers."""

    platform: Text
    chat_id: Text
    thread_id: Text | None = None

    def __str__(self) -> str:
        return ":".join(part for part in (self.platform, self.chat_id, self.thread_id) if part)

    def masked(self) -> "Target":
        return self.model_copy(update={"chat_id": mask_urls(self.chat_id)})

    @property
    def label(self) -> str:
        """The spelling that may be shown."""
        return mask_urls(str(self))
