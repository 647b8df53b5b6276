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
    assert [each.where for each in report.problems] == ["line 9", "line 10", "line 11"]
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
    assert imported("@daily backup --all\n@daily echo hi").problems == []
    assert imported("@daily sh /opt/sync\n@daily cd /opt").problems == []


def test_the_same_line_among_other_variables_is_not_dropped_in_silence(imported):
    imported("DB=a\n@daily date")
    assert "env differs" in imported("DB=b\n@daily date").problems[0].message
    assert len(imported("CRON_TZ=Asia/Tokyo\n@daily date").imported) == 1
