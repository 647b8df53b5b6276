"""A plug-in: any class with `send(chat_id, content, metadata)`, sync or async."""

import asyncio
import copy
import inspect
import os
from functools import cached_property
from importlib.metadata import EntryPoint
from typing import Any

from matins.core.background import background_loop
from matins.core.model.target import Target
from matins.core.settings import Settings
from matins.delivery.platforms.base import Adapter, SendRequest, Upload
from matins.delivery.platforms.errors import PermanentError, SendError, TransientError, UnknownOutcomeError


class Plugin(Adapter):
    def __init__(self, settings: Settings, entry_point: EntryPoint) -> None:
        super().__init__(settings)
        self.platform, self._entry_point = entry_point.name.casefold(), entry_point

    @cached_property
    def _plugin(self) -> Any:
        try:
            loaded = self._entry_point.load()
            return loaded() if isinstance(loaded, type) else loaded
        except Exception as error:
            raise PermanentError(
                f"The plug-in {self._entry_point.value} cannot be loaded: {error!r}"
            ) from error

    def target(self, address: str) -> Target:
        return self._matching(address, r"([^\s:]+)(?::(\S+))?", f"write {self.platform}:CHAT[:THREAD]")

    def check(self, target: Target) -> None:
        if check := getattr(self._plugin, "check", None):
            check(target.chat_id)

    def home(self) -> str | None:
        return os.environ.get(f"{self.platform.upper().replace('-', '_')}_HOME_CHANNEL")

    def largest_file(self, target: Target) -> int:
        return (
            int(getattr(self._plugin, "max_file_size", 50_000_000))
            if hasattr(self._plugin, "send_file")
            else 0
        )

    def send(self, request: SendRequest) -> str:
        return self._send("send", request, request.message.content + request.note)

    def send_file(self, request: SendRequest, upload: Upload) -> str:
        return self._send("send_file", request, upload.stream(), upload.name, upload.media_type)

    def _send(self, method: str, request: SendRequest, *what: object) -> str:
        metadata = copy.deepcopy(request.message.metadata)
        if not request.target.thread_id:
            metadata.pop("thread_id", None)
        answer = self._call(method, request.target.chat_id, *what, metadata)
        success = answer.get("success") if isinstance(answer, dict) else getattr(answer, "success", answer)
        if success is False:
            cause = answer.get("error") if isinstance(answer, dict) else getattr(answer, "error", None)
            raise TransientError(str(cause or "The plug-in reported a failure"))
        return answer if isinstance(answer, str) else "accepted"

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            answer = getattr(self._plugin, method)(*arguments)
            if not inspect.isawaitable(answer):
                return answer
            bounded = asyncio.wait_for(answer, self.timeout)
            return asyncio.run_coroutine_threadsafe(bounded, background_loop()).result()
        except SendError:
            raise
        except BaseException as error:
            kind = UnknownOutcomeError if isinstance(error, TimeoutError) else TransientError
            raise kind(f"{type(error).__name__}: {error}") from error
