import json
from urllib.parse import quote

import pytest

from matins.core.model.secrets import Masker, mask_text, masked, secrets_in


@pytest.mark.parametrize(
    ("text", "shown"),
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
def test_urls(text, shown):
    assert mask_text(text) == shown


@pytest.mark.parametrize(
    ("command", "printed", "shown"),
    [
        ("SORT_KEY=created_at run", "id,created_at", "id,created_at"),
        ("S3_KEY=reports/a.csv run", "reports/a.csv", "reports/a.csv"),
        ("STRIPE_KEY=sk_live_4eC39HqLy run", "sk_live_4eC39HqLy", "***"),
        (r"PGPASSWORD=hunter\!2abc run", "hunter!2abc", "***"),
        ("PGPASSWORD='/hunter2abc' run", "/hunter2abc", "***"),
        ("PGPASSWORD=-hunter2abc run", "-hunter2abc", "***"),
        ("/usr/bin/mysql -phunter2abc", "hunter2abc", "***"),
    ],
)
def test_what_a_command_has_hidden_in_its_output(command, printed, shown):
    assert Masker(secrets_in(command, guessing=False)).values(printed) == shown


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


@pytest.mark.parametrize(
    "command",
    [
        "PGPASSWORD={} psql",
        "SECRETKEY='{} and more' run",
        "curl -u bob:{} https://h",
        "curl https://h -fsSu 'bob:{}; x'",
        'curl --user="bob:{}" https://h',
        "curl -H 'X-Api-Key: {}' https://h",
        'curl -H "Authorization: Basic {}" https://h',
        "curl -d 'user=bob&password={}' https://h",
        """curl -d '{{"password": "{}"}}' https://h""",
        "dump --password={}",
        "dump --api-key {} --all",
        "docker run --env=API_TOKEN={} app",
        "psql 'host=db password={}'",
        "mysqldump -uroot -p{} shop",
        "./mysql -p{}",
        "/opt/tools/curl -u bob:{} https://h",
        "sshpass -p {} ssh -p 2222 host",
        "redis-cli -a {} ping",
    ],
)
def test_a_secret_in_a_command(command):
    shown = mask_text(command.format("hunter2abc"))
    assert shown == command.replace(" and more", "").replace("; x", "").format("***")


@pytest.mark.parametrize(
    "command",
    [
        'PGPASSWORD="$DB_PASSWORD" psql --no-password reports',
        "curl -u bob:$PW -H \"Authorization: Bearer $TOKEN\" -H 'Accept: text/plain' https://h",
        "docker run -u 1000:1000 -p 8080:80 app",
        "curl https://h | docker run -u 1000:1000 app",
        "mysql -p shop && mkdir -pv reports",
        "aws s3api get-object --key reports/today.csv --token-file=token.txt --max-tokens 100000",
        "login --password --verbose",
        "find /tmp/mysql -print",
        "TOKEN=/run/secrets/token run",
        "web.token: it should be text. Send Authorization: Bearer TOKEN",
    ],
)
def test_what_is_no_secret_stays(command):
    assert mask_text(command) == command


@pytest.mark.parametrize(
    "name",
    [
        "SECRETKEY",
        "AUTHORIZATION",
        "accessKey",
        "clientSecretValue",
        "PRIVATEKEY",
        "DBPASS",
        "Cookie",
        "ENCRYPTIONKEY",
        "SECRETKEYBASE",
        "MYSQLPASS",
        "DBPWD",
    ],
)
def test_a_name_hides_all_that_is_under_it(name):
    value = {name: {"pin": 12345678, "more": ["abcdefgh"], "on": True}, "n": 87654321}
    assert masked(value) == {name: {"pin": "***", "more": ["***"], "on": True}, "n": 87654321}
    assert secrets_in(value) == ["12345678", "abcdefgh"]


@pytest.mark.parametrize("secret", ["one\ntwo", "pä\"ss\\wo'rd", "first line\r\nsecond line\n"])
@pytest.mark.parametrize("spell", [repr, json.dumps, quote, lambda text: repr(text.encode())[1:]])
def test_a_secret_is_masked_however_it_is_quoted(secret, spell):
    assert Masker([secret]).values(spell(secret)).strip("'\"") == "***"
