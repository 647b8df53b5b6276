import json

import pytest

from matins.client.importers.reading import read_jobs


@pytest.fixture
def world(world, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-swordfish")
    monkeypatch.delenv("HERMES_TIMEZONE", raising=False)
    mail = {"url": "smtp://127.0.0.1:9", "sender": "matins@example.org"}
    world.configure(
        agent={"model": "openai:small", "api_key": "sk-swordfish"},
        platforms={"telegram": {"token": "1:swordfish"}, "slack": {"token": "xoxb-swordfish"}, "email": mail},
    )
    return world


@pytest.fixture
def imported(world, tmp_path):
    """Imports a path, a file's text, or what JSON it should hold."""

    def run(source, zone="UTC", format=None, dry=False):
        if not hasattr(source, "exists"):
            (tmp_path / "source").write_text(source if isinstance(source, str) else json.dumps(source))
            source = tmp_path / "source"
        name, found = read_jobs(source, zone, format)
        return world.client.importer(name).run(found, dry=dry)

    return run
