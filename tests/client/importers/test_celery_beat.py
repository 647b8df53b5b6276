"""Importing an application's Celery schedule, under that application's own Python."""

import subprocess
import textwrap
from datetime import timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest
from celery import Celery
from celery.schedules import crontab

from matins import InputError
from matins.client.importers.celery_beat import read_celery
from matins.core.model.time import DAY, instant, moment
from matins.core.schedule.line import occurrences
from matins.core.schedule.timeline import timeline
from tests.support.applications import old_python
from tests.support.world import START

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

BROKER = "redis://127.0.0.1:9/0"
HEAD = f"""
from datetime import *
from celery import Celery
from celery.schedules import *
app = Celery("shop", broker="{BROKER}")
@app.task(name="work")
def work(*arguments, **named): pass
@app.task(name="quiet", ignore_result=True)
def quiet(): pass
"""
CRONTABS = [
    ("30", "2", "*", "*", "*"),
    ("0", "*/2", "*", "*", "*"),
    ("15,45", "1-3", "*", "*", "*"),
    ("*/20", "*", "sun", "*", "3,4,10,11"),
    ("0", "9", "mon", "1-7", "*"),
    ("0", "0", "fri", "13", "*"),
    ("0", "0", "*/2", "*/10", "*/3"),
    ("5", "22-2", "fri-mon", "*", "*"),
    ("0", "0", "*", "31", "*"),
]


@pytest.fixture
def bring(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world.configure(celery={"shop": {"broker_url": BROKER, "result_backend": BROKER}})

    def run(source=None, python=None, take_over=False):
        if source:
            (tmp_path / "shop.py").write_text(HEAD + textwrap.dedent(source))
        found = read_celery("shop:app", python, world.settings.celery, take_over=take_over)
        report = world.client.importer("celery").run(found, dry=False)
        return {job.name: job for job, _ in report.imported}, " ".join(
            f"{each.where}: {each.message}" for each in report.problems
        )

    return run


def celerys_own(fields, zone, end):
    app, now = Celery(set_as_current=False), moment(START)
    app.conf.timezone = zone
    schedule = crontab(*fields, app=app, nowfun=lambda: now.astimezone(ZoneInfo(zone)))
    while instant(now := now + schedule.remaining_estimate(now.astimezone(ZoneInfo(zone)))) <= end:
        yield instant(now)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York"])
def test_each_job_fires_when_celery_says_for_a_year(world, bring, zone):
    schedule = ", ".join(
        f'"{n}": {{"task": "work", "schedule": crontab{each}}}' for n, each in enumerate(CRONTABS)
    )
    jobs, _ = bring(f'app.conf.timezone = "{zone}"\napp.conf.beat_schedule = {{{schedule}}}')
    end = START + 366 * DAY
    for fields, job in zip(CRONTABS, jobs.values(), strict=True):
        line = timeline(world.client.job_with_rule(job.id).rule, job.timezone)
        ours = list(takewhile(lambda at: at <= end, occurrences(line, START)))
        assert ours == list(celerys_own(fields, zone, end)), fields
        assert line.count(START, end) == len(ours)


def test_what_carries_over_and_what_is_named(world, bring):
    jobs, problems = bring("""
        app.conf.task_routes = {"work": {"queue": "routed"}}
        class lunar(schedule): pass
        app.conf.beat_schedule = {
            "full": {"task": "work", "schedule": 90, "args": (1, None), "kwargs": {"a": [2]},
                     "options": {"queue": "own", "priority": 3, "expires": 60, "compression": "gzip"}},
            "moon": {"task": "work", "schedule": lunar(5)},
            "dated": {"task": "work", "schedule": 60, "args": [date.today()]},
        }
        @app.on_after_finalize.connect
        def later(sender, **_):
            sender.add_periodic_task(timedelta(hours=1), work.s(), name="late")
    """)
    full = jobs["full"]
    assert (full.schedule, full.task_args, full.args, full.queue) == (
        "every 1m30s",
        [1, None],
        {"a": [2]},
        "own",
    )
    assert (full.task_options, full.state) == ({"priority": 3, "expires": 60}, "scheduled")
    assert (list(jobs), jobs["late"].queue) == (["full", "late"], "routed")
    assert [
        each for each in ("compression", "schedule: lunar", "not plain JSON") if each not in problems
    ] == []

    before = world.dump()
    assert (bring()[0], world.dump()) == ({}, before)


def test_with_no_section_the_jobs_wait_and_the_fix_is_given(world, bring):
    world.configure()
    jobs, problems = bring('app.conf.beat_schedule = {"a": {"task": "work", "schedule": 60}}')
    assert (jobs["a"].state, f'broker_url = "{BROKER}"' in problems) == ("paused", True)


@pytest.mark.parametrize(
    ("source", "cause"), [("import nothing_here", "nothing_here"), ("del app", "no Celery app")]
)
def test_an_application_that_cannot_be_read(world, bring, source, cause):
    with pytest.raises(InputError, match=cause):
        bring(source)


def prepare(source):
    subprocess.run([old_python(), "-c", f"from shop import *\n{textwrap.dedent(source)}"], check=True)


def test_django_celery_beats_tables(world, bring, tmp_path, monkeypatch):
    (tmp_path / "settings.py").write_text(
        'INSTALLED_APPS = ["django_celery_beat"]\nSECRET_KEY = "x"\nTIME_ZONE = "UTC"\n'
        'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}}'
    )
    (tmp_path / "shop.py").write_text(HEAD)
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "settings")
    prepare(f"""
        import django; django.setup()
        django.core.management.call_command("migrate", verbosity=0)
        from django_celery_beat.models import *
        now = datetime.fromtimestamp({START / 1000}, UTC := __import__("datetime").UTC)
        def row(name, **more): PeriodicTask.objects.create(name=name, task="work", **more)
        hourly = IntervalSchedule.objects.create(every=1, period="hours")
        nine = CrontabSchedule.objects.create(minute="0", hour="9", timezone="Asia/Kolkata")
        row("phase", interval=hourly, last_run_at=now - timedelta(minutes=70), expire_seconds=30, kwargs='{{"a": 1}}')
        row("zone", crontab=nine, queue="mail", priority=0, expires=now + timedelta(days=9))
        row("off", crontab=nine, enabled=False)
        PeriodicTask.objects.create(name="quiet", task="quiet", crontab=nine, enabled=False)
        row("first", crontab=nine, one_off=True, start_time=now + timedelta(days=2))
        row("once", clocked=ClockedSchedule.objects.create(clocked_time=now + timedelta(days=5)), one_off=True)
        row("sun", solar=SolarSchedule.objects.create(event="sunrise", latitude=1, longitude=1))
    """)
    jobs, problems = bring(python=old_python())
    assert {name: job.next_run_at and job.next_run_at - moment(START) for name, job in jobs.items()} == {
        "phase": timedelta(minutes=50),
        "zone": timedelta(hours=3.5),
        "off": None,
        "quiet": None,
        "first": timedelta(days=2, hours=3.5),
        "once": timedelta(days=5),
    }
    assert (jobs["phase"].args, jobs["phase"].task_options, jobs["first"].repeat.times) == (
        {"a": 1},
        {"expires": 30},
        1,
    )
    assert jobs["quiet"].task_options == {"ignore_result": True}
    assert (jobs["zone"].queue, jobs["zone"].task_options, bool(jobs["zone"].end)) == (
        "mail",
        {"priority": 0},
        True,
    )
    assert "'sun': Not imported. Matins has nothing like its schedule: SolarSchedule" in problems


def test_taking_over_from_redbeat_fires_only_what_it_has_not(world, bring, tmp_path, own_redis):
    (tmp_path / "shop.py").write_text(f"{HEAD}app.conf.redbeat_redis_url = {own_redis.url!r}")
    prepare(f"""
        from redbeat import RedBeatSchedulerEntry
        now = datetime.fromtimestamp({START / 1000}, __import__("datetime").UTC)
        for name, ago in (("due", 61), ("fired", 59)):
            entry = RedBeatSchedulerEntry(name, "work", schedule(3600), args=[name], app=app).save()
            entry.reschedule(now - timedelta(minutes=ago))
    """)
    jobs, _ = bring(python=old_python(), take_over=True)
    world.tick()
    assert {name: world.states(job) for name, job in jobs.items()} == {"due": ["queued"], "fired": []}


def test_the_default_schedulers_file_gives_the_phase(world, bring):
    jobs, _ = bring(f"""
        import os, celery.beat
        app.conf.beat_schedule = {{"a": {{"task": "work", "schedule": 3600}}}}
        beat = celery.beat.PersistentScheduler(app, schedule_filename="celerybeat-schedule")
        beat.schedule["a"].last_run_at = datetime.fromtimestamp({START / 1000 - 600}, __import__("datetime").UTC)
        beat.close()
    """)
    assert jobs["a"].next_run_at - moment(START) == timedelta(minutes=50)
