import getpass

import pytest

from matins import InputError

CRONTAB = """\
# A comment, and a blank line

*/5\t*  * * *\techo "$GREETING"
GREETING = 'hello there'
MAILTO=me@example.org
CRON_TZ="Asia/Tokyo"
  30 8 * * mon-fri echo "$GREETING" # not a comment to cron
MAILTO=""
@reboot echo up
61 * * * * echo never
what is this
@daily echo twice
@daily echo twice
"""


def test_variables_apply_to_later_lines_and_junk_costs_one_problem_each(imported, world):
    report = imported(CRONTAB.replace("\n", "\r\n"))
    first, second, *twins = world.client.jobs()
    assert [(each.timezone, each.deliver) for each in (first, second, twins[1])] == [
        ("UTC", ["local"]),
        ("Asia/Tokyo", ["email:me@example.org"]),
        ("Asia/Tokyo", ["local"]),
    ]
    assert [world.run(job)[1].output for job in (first, second)] == ["\n", "hello there\n"]
    assert (first.overlap, first.catch_up, first.on_lost) == ("allow", "skip", "report")
    assert [each.where for each in report.problems] == [f"line {n}" for n in (7, 9, 10, 11, 12, 13)]
    assert "Debian" in report.problems[0].message
    assert len(imported(f"@hourly echo new\n{CRONTAB}").imported) == 1


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (r"echo 5\% 'a\b'", "5% a\b\n"),
        ("cat%Dear 'Sir',%%$HOME is 5\\%", "Dear 'Sir',\n\n$HOME is 5%\n"),
        ("wc -l # count%a%b%", "2\n"),
    ],
)
def test_percent_signs(imported, world, command, output):
    [(job, _)] = imported(f"@daily {command}").imported
    assert world.run(job.id)[1].output.lstrip(" ") == output


def test_a_system_crontab_runs_no_job_as_the_wrong_user(imported, world):
    report = imported(f"17 * * * * {getpass.getuser()} cd / && date\n@daily\tnobody\tdate")
    assert [(job.command, job.state) for job in world.client.jobs()] == [
        ("cd / && date", "scheduled"),
        ("date", "paused"),
    ]
    assert "'nobody'" in report.problems[0].message


def test_a_word_that_may_be_a_user_or_a_command_is_not_guessed_at(imported):
    with pytest.raises(InputError, match="--format system-crontab"):
        imported("@daily deployer /opt/sync")
    assert (
        imported("@daily deployer /opt/sync", format="crontab").imported[0].job.command
        == "deployer /opt/sync"
    )
    for mixed in ("@daily deployer sh /opt/x", "@daily root date\n@daily curl -s x"):
        with pytest.raises(InputError, match="ambiguous"):
            imported(mixed)
    assert "may be a user" in imported("@daily appuser phpx artisan").problems[0].message
    assert imported("@daily backup --all\n@daily echo hi").problems == []
    assert imported("@daily sh /opt/sync\n@daily cd /opt").problems == []


def test_the_same_line_among_other_variables_is_not_dropped_in_silence(imported):
    imported("DB=a\n@daily date")
    assert "env differs" in imported("DB=b\n@daily date").problems[0].message
    assert len(imported("CRON_TZ=Asia/Tokyo\n@daily date").imported) == 1


@pytest.mark.parametrize(
    ("times", "options", "state"),
    [
        ("*/10 * * * * * *", {"schedule": "* * * * * */10s"}, "scheduled"),
        (
            "0 9 * * * 2028-2029",
            {"schedule": "0 9 * * *", "start": "2028-01-01", "end": "2029-12-31"},
            "scheduled",
        ),
        ("0 0 9 * * * 2028,2030", {"schedule": "0 9 * * * 0s"}, "paused"),
        ("*/10 * * * * *", {"schedule": "*/10 * * * *"}, "paused"),
        ("0 30 9 * * mon-fri", {"schedule": "30 9 * * mon-fri 0s"}, "paused"),
        ("@every 1h30m", {"schedule": "every 1h30m"}, "scheduled"),
        ("-5 * * * * -q", {"schedule": "5 * * * *", "deliver": ["email:me@example.org"]}, "scheduled"),
        ("@daily -n", {"deliver": ["local"], "failure_target": ["email:me@example.org"]}, "scheduled"),
        ("@daily -sq", {"overlap": "skip"}, "scheduled"),
        ("@daily -x", {}, "paused"),
    ],
)
def test_other_dialects(imported, times, options, state):
    [(job, _)] = imported(f"MAILTO=me@example.org\n{times} echo hi").imported
    assert (job.command, job.state) == ("echo hi", state)
    assert {name: getattr(job, name) for name in options} == options


def test_a_random_field_is_drawn_once_and_within_its_range(imported):
    text = "\n".join(f"~ 2~4 * * * echo {number}" for number in range(30))
    report = imported(text)
    assert {job.schedule.split()[1] for job, _ in report.imported} == {"2", "3", "4"}
    assert all("is always" in each.message for each in report.problems)
    assert imported(text).problems == []


@pytest.mark.parametrize("command", ["$APP/tick", "./tick", "A=1 tick", "(cd x; tick)", "bin/tick"])
def test_an_unknown_word_before_a_command_pauses_its_job(imported, command):
    report = imported(f"15 2 * * * appuser {command}\n@daily date")
    assert [job.state for job, _ in report.imported] == ["paused", "scheduled"]
    assert "may be a user" in report.problems[0].message


def test_a_flag_follows_the_user(imported):
    assert imported(f"@daily {getpass.getuser()} -q date").imported[0].job.command == "date"


def test_every_with_no_span_is_named_and_stops_no_other_line(imported):
    report = imported("@every tick\n@daily date")
    assert [job.command for job, _ in report.imported] == ["date"]
    assert "@every" in report.problems[0].message
