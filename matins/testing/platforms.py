"""Stands in for every platform, and keeps what it is sent."""

from collections.abc import Callable

from matins.core.model.base import Model
from matins.core.model.file import File
from matins.core.model.target import Target
from matins.core.settings.live import LiveSettings
from matins.delivery.platforms.base import Adapter, SendRequest
from matins.delivery.platforms.registry import Adapters


class Delivered(Model):
    """A message that would have been sent."""

    target: str
    type: str
    job_name: str
    content: str
    files: list[File]


class _Recording(Adapter):
    files_go = "listed"

    def __init__(self, real: Adapter, record: Callable[[Delivered], None]) -> None:
        super().__init__(real.settings)
        self.platform, self._real, self._record = real.platform, real, record

    def target(self, address: str) -> Target:
        return self._real.target(address)

    def home(self) -> str | None:
        return self._real.home()

    def send(self, request: SendRequest) -> str:
        message = request.message
        about = {"target": str(request.target), "type": message.type, "job_name": message.title}
        self._record(Delivered(**about, content=message.content, files=message.files))
        return "recorded"


class RecordingAdapters(Adapters):
    def __init__(self, settings: LiveSettings, record: Callable[[Delivered], None]) -> None:
        super().__init__(settings, lambda: "")
        self._record = record

    def get(self, platform: str) -> Adapter | None:
        real = super().get(platform)
        return real and _Recording(real, self._record)
