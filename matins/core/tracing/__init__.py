"""OpenTelemetry traces. Only a role that has been given a collector loads the SDK."""

import os

from matins.core.tracing.base import Recorder

_recorder = Recorder()


def recorder() -> Recorder:
    return _recorder


def start() -> None:
    """Never fails: a platform may set these variables for every process, and the jobs matter more than their traces."""
    global _recorder
    if not _setting("ENDPOINT") or os.environ.get("OTEL_TRACES_EXPORTER") == "none":
        return
    from matins.core.logs import log

    if _setting("PROTOCOL") == "grpc":
        fix = "Set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, and use the collector's HTTP port."
        log.warning("tracing is off", reason=fix)
        return
    try:
        from matins.core.tracing.sdk import open_recorder

        _recorder = open_recorder()
    except ImportError as error:
        fix = "Tracing is an extra. Install Matins with it: pip install '.[otel]' in the checkout."
        log.warning("tracing is off", reason=fix, cause=str(error))
    except Exception as error:
        log.warning("tracing is off", reason=f"Check the OTEL_ variables: {error}")


def stop() -> None:
    """Send the spans that are still held."""
    global _recorder
    closing, _recorder = _recorder, Recorder()
    closing.close()


def _setting(name: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")
