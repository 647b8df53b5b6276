"""Structured logs on stderr, with secrets masked."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor

from matins.core.model.secrets import Masker
from matins.core.settings import Settings

log: structlog.stdlib.BoundLogger = structlog.get_logger("matins")


def configure_logs(settings: Settings, role: str) -> None:
    """Send our logs and the libraries' through one formatter."""
    masker = settings.masker()
    terminal = sys.stderr.isatty()
    as_text = settings.log.format == "text" or (settings.log.format == "auto" and terminal)

    def finish(_logger: object, _method: str, event: EventDict) -> EventDict:
        return {"role": role} | {
            key: _masked(masker, value) for key, value in event.items() if value is not None
        }

    steps: list[Processor] = [
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if as_text else "iso", utc=not as_text),
        _without_traceback_for_warnings,
        structlog.processors.format_exc_info,
        finish,
        structlog.dev.ConsoleRenderer(
            22,  # the event's width, whose keyword differs between versions
            colors=terminal,
            sort_keys=False,
            exception_formatter=structlog.dev.plain_traceback,
        )
        if as_text
        else structlog.processors.JSONRenderer(),
    ]
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=steps))
    # The libraries narrate every task and request at INFO.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    level = logging.getLevelNamesMapping()[settings.log.level.upper()]
    logging.getLogger("matins").setLevel(level)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )


def _without_traceback_for_warnings(_logger: object, _method: str, event: EventDict) -> EventDict:
    """Libraries attach one to trouble that they get over, such as a store that is full."""
    if event["level"] == "warning" and isinstance(event.get("exc_info"), tuple):
        event["cause"] = event.pop("exc_info")[1]
    return event


def _masked(masker: Masker, value: object) -> object:
    return value if isinstance(value, int | float) else masker.everything(str(value))
