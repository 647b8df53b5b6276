"""The folder around Hermes Agent's `cron/jobs.json`: its settings, scripts and skills."""

import os
from functools import cached_property
from pathlib import Path

from matins.client.importers.foreign_job import ForeignJob, about_the_file, switch, text_of
from matins.client.importers.record import Record, left_out
from matins.client.jobfiles.yaml import parse_yaml
from matins.core.errors import InputError
from matins.core.textfile import STDIN, read_text


class HermesHome:
    def __init__(self, jobs_file: Path, *, zone_is_known: bool) -> None:
        folder = Path(os.path.abspath(jobs_file)).parent  # noqa: PTH100 - a link's own home, and not its target's
        # A copy of the file may lie anywhere, and then what is above it is nobody's home.
        self.folder = folder.parent if folder.name == "cron" else folder
        if jobs_file == STDIN:
            self.folder = Path(os.environ.get("HERMES_HOME") or Path.home() / ".hermes")
        self.stopped = os.path.lexists(self.folder / "ESTOP")
        self._unreadable: list[str] = []
        try:
            config = self._config()
            self._cron = config.table("cron")
        except InputError as error:
            if not zone_is_known:
                raise InputError(f"{error} To go on without its settings, give the zone with --tz.") from None
            config = self._cron = Record({})
            self._unreadable = [f"{error} Any settings under `cron` in it are left out."]
        self.zone = text_of(config.get("timezone"))
        self.wraps = switch(self._cron.get("wrap_response", True))
        self.catches_up = switch(self._cron.get("catch_up_missed", True))
        self.model = self._model_for_jobs(config.get("model"))

    def problems(self) -> list[ForeignJob]:
        return about_the_file("config.yaml", self._unreadable + left_out(list(self._cron.unread())))

    def script(self, name: str) -> str:
        return os.path.join(self.folder, "scripts", os.path.expanduser(name.strip()))  # noqa: PTH111, PTH118 - never raise

    @cached_property
    def skills(self) -> dict[str, str]:
        """Each skill's folder, by its name and by its path within `skills`."""
        root = self.folder / "skills"
        folders = [
            each.parent for depth in (3, 2, 1) for each in sorted(root.glob("*/" * depth + "SKILL.md"))
        ]
        return {name: str(each) for each in folders for name in (each.name, str(each.relative_to(root)))}

    def _config(self) -> Record:
        if not (path := self.folder / "config.yaml").is_file():
            return Record({})
        values, _ = parse_yaml(read_text(path, 1 << 24, "Mend that."), path)
        return Record(values if isinstance(values, dict) else {})

    def _model_for_jobs(self, main: object) -> dict[str, str]:
        """`cron.model`, which is at the main model's provider unless it has its own."""
        main = main if isinstance(main, dict) else {}
        model, provider = text_of(self._cron.get("model")), text_of(self._cron.get("model_provider"))
        if not (model or provider):
            return {}
        main_provider = text_of(main.get("provider"))
        own_server = provider in ("", main_provider) and main_provider.startswith("custom")
        return {
            "model": model or text_of(main.get("default")),
            "provider": provider or main_provider,
            "base_url": text_of(main.get("base_url")) if own_server else "",
        }
