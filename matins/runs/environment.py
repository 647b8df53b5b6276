"""What a run's processes inherit. Nothing here writes `os.environ` or changes directory."""

import os
from collections.abc import Mapping

_INHERITED = {
    *("PATH", "HOME", "USER", "SHELL", "TZ", "TMPDIR", "LANG", "LANGUAGE", "MATINS_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
}
_PROXIES = {"http_proxy", "https_proxy", "all_proxy", "no_proxy"}


def inherited() -> dict[str, str]:
    names = [
        name for name in os.environ if name in _INHERITED or name[:3] == "LC_" or name.lower() in _PROXIES
    ]
    return {name: os.environ[name] for name in names}


def job_variables(declared: Mapping[str, str | None]) -> dict[str, str]:
    """The job's own variables. One with no value is the worker's, if the worker has it."""
    found = {name: os.environ.get(name) if value is None else value for name, value in declared.items()}
    return {name: value for name, value in found.items() if value is not None}
