from datetime import timedelta

import pytest

from matins.core.errors import InputError
from matins.core.settings import load_settings

CLEAN = '# Grüße\ntimezone = "Europe/Berlin"\n\n[delivery]\nladder = ["1m", "2m"]\ntimeout = "5s"\n'


@pytest.fixture
def config(tmp_path, monkeypatch):
    path = tmp_path / "matins.toml"
    monkeypatch.setenv("MATINS_CONFIG", str(path))
    return path


def test_no_file_is_needed():
    assert load_settings().delivery.ladder == [timedelta(minutes=each) for each in (2, 5, 15, 30)]


@pytest.mark.parametrize("ladder", ['["1s", "2s"]', "1s,2s", "1s, 2s"])
def test_the_environment_wins_key_by_key(config, monkeypatch, ladder):
    config.write_text(CLEAN)
    monkeypatch.setenv("MATINS_DELIVERY__LADDER", ladder)
    delivery = load_settings().delivery
    assert [each.seconds for each in (*delivery.ladder, delivery.timeout)] == [1, 2, 5]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
    ],
)
def test_a_file_as_editors_save_it_reads_like_a_clean_one(config, data):
    config.write_text(CLEAN)
    clean = load_settings()
    config.write_bytes(data)
    assert load_settings() == clean


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('timezon = "UTC"', "Did you mean 'timezone'"),
        ("[worker]\nconcurency = 2", r"worker.concurency in .* Did you mean 'concurrency'"),
        ('[worker]\ntimezone = "UTC"', "Did you mean 'timezone'"),
        ('lease = "5s"', "Did you mean 'worker.lease'"),
        ("[worker]\nlease = 15", "needs a unit, as in 15s"),
        ("[worker]\nconcurrency = 0", "worker.concurrency .* greater than or equal to 1"),
        ("worker = 3", "table"),
        ('timezone = "Mars/Olympus"', "not a time zone"),
        ('namespace = "a:b"', "letters"),
        ('redis_url = "localhost:6379"', "redis://host:6379/0"),
        ("timezone = \u201cUTC\u201d", "curly quotes"),
        ("[delivery]\ntimeout = 30s", "line 2.*quotes"),
        ('[destinations]\nops = ""', "destinations.ops"),
        ('```toml\ntimezone = "UTC"\n```', "Remove the ``` lines"),
        ('_env_file = "x"', "not known"),
    ],
)
def test_mistakes_are_named_with_their_fix(config, text, said):
    config.write_text(text)
    with pytest.raises(InputError, match=said):
        load_settings()


def test_a_mistake_in_the_environment_names_the_variable(monkeypatch):
    monkeypatch.setenv("MATINS_WORKER__LEASE", "soon")
    with pytest.raises(InputError, match="MATINS_WORKER__LEASE: 'soon' is not a duration"):
        load_settings()


def test_a_named_file_must_exist(config):
    with pytest.raises(InputError, match="Cannot read"):
        load_settings()


@pytest.mark.parametrize(
    "line", ['redis_url = "redis://:swordfish@host:port"', 'platforms.webhook.secret = "swordfish!"']
)
def test_a_refused_secret_is_not_repeated(config, line):
    config.write_text(line)
    with pytest.raises(InputError) as refusal:
        load_settings()
    assert "swordfish" not in str(refusal.value)


def test_logs_can_name_the_store_but_not_its_password(monkeypatch):
    monkeypatch.setenv("MATINS_REDIS_URL", url := "redis://:swordfish@db:6379/0")
    assert load_settings().masker().everything(url) == "redis://:***@db:6379/0"


def test_a_runs_folder_is_not_taken_for_the_section_of_its_name(monkeypatch):
    monkeypatch.setenv("MATINS_FILES", "/tmp/matins-files-1")
    monkeypatch.setenv("MATINS_FILES__MAX_SIZE", "1kB")
    assert load_settings().files.max_size == 1000
