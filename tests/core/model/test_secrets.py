import pytest

from matins.core.model.secrets import Masker, mask_text, secrets_in


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("redis://:hunter22@db:6379/0", "redis://:***@db:6379/0"),
        ("at https://me:p@ss@host/x.", "at https://me:***@host/x."),
        ("https://tok3n@host", "https://***@host"),
        ("https://h/hook?api_key=abc&page=2", "https://h/hook?api_key=***&page=2"),
        ("https://h/services/T01/B02/a1B2c3D4e5F6g7H8i9J0k1L2", "https://h/services/T01/B02/***"),
        ("https://h/bot123456:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw/send", "https://h/***/send"),
        ("https://h/ping/5bf66975-d4c7-4bf5-bcc8-b8d8a82ea278", "https://h/ping/***"),
        (
            "unix:///run/a1b2c3d4e5f6a7b8c9d0e1.sock?password=x",
            "unix:///run/a1b2c3d4e5f6a7b8c9d0e1.sock?password=***",
        ),
        ("https://h/daily-report-2027-summary?monkey=1", "https://h/daily-report-2027-summary?monkey=1"),
    ],
)
def test_urls(text, masked):
    assert mask_text(text) == masked


def test_names_that_only_look_secret_garble_no_output():
    assert (
        secrets_in(
            {"MAX_TOKENS": "100000", "TOKEN_FILE": "/run/token", "PWD": "/srv/app", "MONKEY": "banana"}
        )
        == []
    )


def test_secrets_are_known_by_name_or_by_their_place_in_a_url():
    found = secrets_in({"API_KEY": "abcdefgh", "REGION": "europe-west", "DB": "postgres://u:swordfish@h/d"})
    assert Masker(found).values("abcdefgh europe-west swordfish") == "*** europe-west ***"
