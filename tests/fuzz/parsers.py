"""What must hold of each parser, whatever it is given: it refuses in its own words, or gives something that works.

Run by `python -m tests.fuzz`, as: NAME REDIS_URL FOLDER, and then libFuzzer's arguments.
"""

import faulthandler
import io
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["matins"], enable_loader_override=False):
    from matins.client.importers.crontab import read_crontab
    from matins.core.errors import InputError
    from matins.core.logs import configure_logs
    from matins.core.model.limits import format_rate, parse_rate
    from matins.core.model.time import format_duration, moment, parse_duration
    from matins.core.schedule.describe import describe
    from matins.core.schedule.line import occurrences
    from matins.core.schedule.parse import parse_schedule
    from matins.core.schedule.timeline import timeline
    from matins.core.schedule.words import meaning  # noqa: F401 - loaded late by Matins, but must be instrumented
    from matins.core.steps import channel
    from matins.runs.journal_access import JournalServer, answer
    from matins.store.connection import connect
    from tests.support.world import START, World


def schedules(world, data):
    zone = ("UTC", "Europe/Berlin", "Australia/Lord_Howe")[len(data) % 3]
    try:
        rule = parse_schedule(_text(data), zone, START)
    except InputError:
        return
    assert type(rule).model_validate_json(rule.model_dump_json()) == rule
    times = list(islice(occurrences(timeline(rule, zone), START), 4))
    assert [START, *times] == sorted({START, *times})
    for each in times:
        moment(each)
    describe(rule, zone)


def durations(world, data):
    try:
        span = parse_duration(_text(data))
    except ValueError as error:
        assert "duration" in str(error) or "unit" in str(error)  # noqa: PT017
    else:
        assert parse_duration(format_duration(span)) == span


def rates(world, data):
    try:
        rate = parse_rate(_text(data))
    except ValueError as error:
        assert "rate" in str(error) or "period" in str(error)  # noqa: PT017
    else:
        assert parse_rate(format_rate(*rate)) == rate


def targets(world, data):
    """Nothing is sent: a target is only read, and asked for its lane."""
    try:
        routing = world.services.router.checked([_text(data)])
    except InputError:
        return
    for target in routing.targets:
        assert type(target).model_validate_json(target.masked().model_dump_json())
        if adapter := world.services.adapters.get(target.platform):
            adapter.route(target, "job")


def crontabs(world, data):
    with suppress(InputError):  # a file that is not UTF-8 never gets this far
        list(
            read_crontab(
                data.decode(errors="replace"), Path("crontab"), "UTC", (None, True, False)[len(data) % 3]
            )
        )


def step_frames(world, data):
    with suppress(ValueError):  # the worker hangs up
        if fields := channel.read(io.BytesIO(data)):
            assert channel.read(io.BytesIO(channel.encode(*fields))) == fields


def step_requests(world, data):
    """Whatever a run's process says, its run is put away in order, and its steps can be shown."""
    job = world.add("manual")
    run = world.client.run(job.id)
    attempt, server = world.claim(), JournalServer()
    key = answer(attempt, [b"begin", b"python", b"first", b"", b"", b"main", b""])[1]
    requests = [
        [b"hello", b"secret"],
        *(line.replace(b"KEY", key).split(b"\t") for line in data.split(b"\n")),
    ]
    server._attempts[b"secret"] = attempt
    ours, theirs = socket.socketpair()
    # A sleep may rightly wait for as long as another step is under way.
    (impatience := threading.Timer(0.1, attempt.journal.close)).start()
    with ours:
        ours.sendall(b"".join(channel.encode(*each) for each in requests[:20]))
        ours.shutdown(socket.SHUT_WR)
        server._serve(theirs)
    impatience.cancel()
    world.finish(attempt)
    assert world.client.get_run(run.id).state in ("ok", "error", "waiting")
    world.client.steps(run.id)
    world.client.questions(job.id)
    world.client.remove(job.id)


def _timed(check, world, data):
    """libFuzzer's own timeout cannot end a wait for a lock."""
    faulthandler.dump_traceback_later(10, exit=True)
    check(world, data)


def _text(data):
    """As Python reads a command line."""
    return data.decode(errors="surrogateescape")


if __name__ == "__main__":
    name, url, folder, *arguments = sys.argv[1:]
    world, check = World(connect(url), Path(folder)), globals()[name.replace("-", "_")]
    world.configure(destinations={"ops": "ntfy:ops,home"}, log={"level": "error"})
    configure_logs(world.settings, "fuzz")
    atheris.Setup([name, *arguments], partial(_timed, check, world))
    atheris.Fuzz()
