"""Two of each role, through three releases: the first, today's without approvals, and today's."""

import json
import subprocess
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path

from matins.core.model.time import instant
from tests.chaos import checker
from tests.chaos.guards import changed_copy
from tests.chaos.witness import Witness
from tests.released.installing import install_release
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack
from tests.support.waiting import lines, until

ROLES = ["beat", "worker", "deliver"] * 2
PLAIN_JOBS, GROUP_JOBS, GROUP_SIZE = 5, 3, 2
ADD = """
import json, sys, matins
for job in matins.Matins().add_many(json.loads(sys.argv[1])):
    print(job.id, job.next_run_at.isoformat())
"""
# A release that has never heard of --approve: it does not list the feature, and would start such a run at once.
WITHOUT_APPROVALS = [
    ("worker/worker.py", "*FEATURES]", "*(set(FEATURES) - {'approve'})]"),
    ("worker/approval.py", "if START not in job.approve or run.task:", "if True:"),
]


class Fleet:
    def __init__(self, folder, closing):
        self._folder, self._effects = folder, folder / "effects"
        self._note = f"echo $MATINS_RUN_ID | tee -a {self._effects}"
        redis = RedisServer(folder / "redis")
        closing.callback(redis.kill)
        self._receiver = closing.enter_context(Witness())
        settings = {"redis_url": redis.url, "store__keep_runs": 10_000, "delivery__wrap_response": False}
        self._old, self._new = (Stack(self._made(name), **settings) for name in ("old", "new"))
        for stack in (self._old, self._new):
            stack.configure(concurrency_groups__pair=GROUP_SIZE)
            closing.callback(stack.close)
        self._old.program = install_release(self._made("release"))
        self._lacking = changed_copy(WITHOUT_APPROVALS, folder / "lacking")
        self._first_times, self._workers = {}, {}  # by job; and by release, its workers' process ids

    def start_the_first_release(self):
        _say("Starting the first release, and its load.")
        old, spans = self._old, self._effects.with_suffix(".spans")
        self._roles = self._noted("the first release", [old.spawn(old.program, role) for role in ROLES])
        until(lambda: len(old.json("status")["roles"]) == len(ROLES), 90)
        # They fire together, and are more than the group lets run at once.
        clock = f"{sys.executable} -SIc 'import time; print(time.monotonic())'"
        timed = f"began=$({clock}); sleep 0.3; echo $began $({clock}) >> {spans}; {self._note}"
        common = {
            "schedule": "every 1s",
            "overlap": "allow",
            "catch_up": "all",
            "deliver": self._receiver.target,
        }
        plain, grouped = {"command": self._note}, {"command": timed, "concurrency_group": "pair"}
        jobs = [common | action for action in [plain] * PLAIN_JOBS + [grouped] * GROUP_JOBS]
        python = Path(old.program).with_name("python")
        added = subprocess.check_output(
            [python, "-c", ADD, json.dumps(jobs)], env=old.env, cwd=old.folder, text=True
        )
        for id, first in map(str.split, added.splitlines()):
            self._first_times[id] = instant(datetime.fromisoformat(first))
        self._let_it_work()

    def upgrade_from_the_first_release(self):
        _say("Taking a backup, and starting the new roles, which must wait.")
        new = self._new
        new.cli("backup", "before-upgrade.backup")
        lacking = ["env", f"PYTHONPATH={self._lacking}", new.program]
        waiting = self._noted("today's without approvals", [new.spawn(*lacking, role) for role in ROLES])
        until(
            lambda: all("an earlier Matins is still using it" in each.log.read_text() for each in waiting), 90
        )
        self._let_it_work()
        for role in self._roles:
            _say(f"Stopping an old {role.args[-1]}.")
            _stop(role)
        self._roles = waiting
        until(lambda: {role.pid for role in waiting} == new.pids(), 90)
        self._let_it_work()

    def work_side_by_side(self):
        _say("Adding a job that needs approval. No worker has that feature, until one that has it joins.")
        client, actions = self._new.client, self._effects.with_suffix(".actions")
        options = {"overlap": "allow", "catch_up": "all", "deliver": self._receiver.target}
        self._gated = client.add("every 1s", command=f"{self._note} {actions}", approve="start", **options)
        self._first_times[self._gated.id] = instant(self._gated.next_run_at)
        until(lambda: any("left for another worker" in role.log.read_text() for role in self._roles), 60)
        self._joined = self._noted("today's", self._new.start(*ROLES[:3]))
        until(lambda: self._answer_questions() or len(lines(actions)) >= 5, 120)

    def replace_one_process_at_a_time(self):
        for role in self._roles:
            _say(f"Replacing a {role.args[-1]} that lacks approvals.")
            self._joined += self._noted("today's", self._new.start(role.args[-1]))
            _stop(role)
        self._let_it_work()

    def verdict(self):
        """Nothing was killed. So, unlike under faults, nothing may be missed, run twice or sent twice."""
        _say("Checking.")
        client, heard = self._new.client, self._receiver.heard
        now = client.status().now
        until(lambda: all(job.next_run_at > now for job in client.jobs()))
        client.pause_many(all=True)
        until(lambda: self._answer_questions() or all(run.finished for run in client.runs()), 180)
        until(lambda: not client.status().counts.undelivered, 60)

        records, schedule = client.runs(), {}
        for id, first in self._first_times.items():
            last = max([now, *(run.scheduled_for for run in records if run.job_id == id)])
            schedule[id] = range(first, instant(last) + 1, 1000)
        runs = [
            (each.id, each.job_id, instant(each.scheduled_for), each.count, each.state, each.attempt)
            for each in records
        ]
        wrong, totals = checker.check(schedule, runs, lines(self._effects), heard, orphans=0)
        for repeat in ("runs whose side effect was repeated", "repeats under the same key"):
            wrong[repeat] = totals.pop(repeat)
        wrong["runs that did not succeed"] = sum(
            run.state != "ok" for run in records if run.job_id != self._gated.id
        )
        wrong["roles that exited by themselves"] = sum(role.poll() is not None for role in self._joined)

        spans = [tuple(map(float, line.split())) for line in lines(self._effects.with_suffix(".spans"))]
        wrong += checker.check_concurrency("group pair", GROUP_SIZE, spans, totals)
        questions = [(each.id, each.run_id, each.state, each.answer) for each in client.questions(all=True)]
        wrong += checker.check_questions(
            questions, [], [], lines(self._effects.with_suffix(".actions")), totals
        )
        by_worker = Counter(int(run.worker.partition("@")[0]) for run in records if run.worker)
        for release, pids in self._workers.items():
            totals[f"runs by {release}"] = done = sum(by_worker[pid] for pid in pids)
            wrong["releases that ran nothing"] += not done
        return +wrong, totals

    def _answer_questions(self):
        for question in self._new.client.questions():
            self._new.client.answer(question.id, "approve" if int(question.run_id, 16) % 3 else "reject")

    def _let_it_work(self):
        goal = len(self._receiver.heard) + 5 * (PLAIN_JOBS + GROUP_JOBS)
        until(lambda: len(self._receiver.heard) >= goal, 90)

    def _noted(self, release, roles):
        self._workers.setdefault(release, []).extend(role.pid for role in roles if role.args[-1] == "worker")
        return roles

    def _made(self, name):
        (folder := self._folder / name).mkdir()
        return folder


def _stop(role):
    role.terminate()
    assert role.wait(60) == 0


def _say(text):
    print(text, file=sys.stderr)
