"""Two of each role under load, behind a proxy, with a receiver that remembers everything."""

import math
import os
import shutil
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

import psutil

from matins.core.model.time import instant
from matins.store import script_text
from tests.chaos.checker import check, check_questions, check_steps
from tests.chaos.faults import FAULTS, fail_over
from tests.chaos.people import OneCallModel, People
from tests.chaos.proxy import Proxy
from tests.support.http_server import DROP, Receiver, Response
from tests.support.redis_server import RedisServer
from tests.support.sentinels import Sentinels
from tests.support.stack import Stack
from tests.support.waiting import lines

HERE = Path(__file__).parent
ROLES = ["beat", "worker", "deliver"] * 2
# To show that the checker can fail: a script, and the text to change in a copy of the package.
GUARDS = {
    "republishing": ("queues/republish.lua", "  dispatch_as(queue,", "  -- dispatch_as(queue,"),
    "journal": ("runs/write_step.lua", "if arg.is_first then", "if false then"),
    "waking": ("queues/release_due.lua", "do wake_run(id) end", "do end"),
    "first-answer": ("shared/questions.lua", "if question.state ~= 'open' then", "if false then"),
    "rescue": ("fleet/expired_leases.lua", "return answer(expired)", "return answer({})"),
}


class Witness(Receiver):
    fault = None

    def __init__(self):
        super().__init__()
        self.heard = []

    def respond(self, request):
        fault, event = self.fault, request.json
        if fault in (None, DROP):  # a dropped answer is to a request that did arrive
            cron = event["data"]["metadata"]["cron"]
            self.heard.append(
                (
                    request.headers["webhook-id"],
                    event["type"],
                    cron["job_id"],
                    cron["run_id"],
                    event["data"]["content"],
                )
            )
        return fault or Response()


class Fleet:
    def __init__(self, folder, without=None, replicas=None):
        """With `replicas`, the number to wait for, the store is behind sentinels and every fault is a failover."""
        if replicas is None:
            self.redis, self.faults = RedisServer(folder / "redis", "--appendfsync", "always"), FAULTS
        else:
            self.redis, self.faults = Sentinels(folder), [fail_over]
        self.receiver, self.effects = Witness(), folder / "effects"
        self.stack = stack = Stack(
            folder,
            redis_url=self.redis.url,
            store__keep_runs=100_000,
            store__replicas=replicas or 0,
            worker__lease="3s",
        )
        self.client = stack.client  # the checker's view does not go through the proxy
        if replicas is None:
            self.proxy = Proxy(self.redis.port)
            stack.configure(redis_url=f"redis://127.0.0.1:{self.proxy.port}")
        self.model, self.people = OneCallModel(f"echo $MATINS_RUN_ID >> {self.effects}.actions"), None
        stack.configure(**{f"agent__{name}": value for name, value in self.model.settings().items()})
        stack.configure(log__level="warning")
        stack.configure(
            delivery__ladder=",".join(["1s"] * 100), delivery__timeout="2s", delivery__wrap_response=False
        )
        if without:
            script, old, new = GUARDS[without]
            path = Path(
                shutil.copytree(HERE.parents[1] / "matins", folder / "copy" / "matins"),
                "store",
                "lua",
                script,
            )
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new))
            stack.env["PYTHONPATH"] = str(folder / "copy")
            # For this process too, whose client gives the answers.
            script_text._FOLDER = folder / "copy/matins/store/lua"
            script_text.with_fragments.cache_clear()
        self.roles = stack.start(*ROLES)

    def restart(self, index, skew=0):
        self.roles[index].wait()
        path = os.pathsep.join(filter(None, [str(HERE / "skewed"), self.stack.env.get("PYTHONPATH")]))
        clock = ["env", f"SKEW={skew}", f"PYTHONPATH={path}"] if skew else []
        self.roles[index] = self.stack.spawn(*clock, self.stack.program, ROLES[index])

    def run(self, jobs, seconds, seed, patience):
        """Returns the violations, the totals and the faults. Each job fires once a second."""
        common = {
            "schedule": "every 1s",
            "overlap": "allow",
            "catch_up": "all",
            "deliver": self.receiver.target,
        }
        inline = {"call": "jobs:note", "inline": True, "workdir": HERE, "args": {"path": str(self.effects)}}
        shell = {"command": f"echo $MATINS_RUN_ID | tee -a {self.effects}; sleep 1"}
        staged = inline | {"call": "jobs:staged"}
        step = "matins step first -- mktemp -u XXXXXXXXXX"
        staged_shell = f"value=$({step}) || exit; echo $MATINS_RUN_ID first $value >> {self.effects}.steps"
        kinds = {0: shell, 1: staged, 2: {"command": f"{staged_shell}; matins sleep 2s; {shell['command']}"}}
        (gate := self.effects.with_name("gate.sh")).write_text(f"echo $MATINS_RUN_ID | tee -a {self.effects}")
        asking = {
            3: inline | {"call": "jobs:asking"},
            4: {"prompt": "Go", "script": gate, "toolsets": "shell", "approve": "shell"},
            5: {
                "command": f"echo $MATINS_RUN_ID | tee -a {self.effects} {self.effects}.actions",
                "approve": "start",
            },
        }
        common |= {"ask_timeout": "3s"}
        added = self.client.add_many(
            [common | asking.get(number, kinds.get(number % 10, inline)) for number in range(jobs)]
        )
        self.people = People(self.client, seed)
        random, faults, deadline = Random(seed), Counter(), time.monotonic() + seconds
        while time.monotonic() < deadline:
            fault = random.choice(self.faults)
            fault(self, random)
            faults[fault.__name__.replace("_", " ")] += 1
            time.sleep(random.uniform(0.2, 1.5))

        schedule = {}
        for job in added:
            before = instant(self.client.status().now)
            self.client.pause(job)
            # The pause fell between two readings of the clock. Only an occurrence in that moment may go either way.
            last = max(before, min(instant(self.client.status().now), _last(self.client.runs(job, limit=1))))
            schedule[job.id] = range(instant(job.next_run_at), last + 1, 1000)
        self._settle(patience)
        runs = [
            (run.id, run.job_id, instant(run.scheduled_for), run.count, run.state, run.attempt)
            for run in self.client.runs()
        ]
        wrong, totals = check(schedule, runs, lines(self.effects), self.receiver.heard, self._orphans())
        wrong += check_steps(lines(Path(f"{self.effects}.steps")), totals)
        questions = [
            (each.id, each.run_id, each.state, each.answer) for each in self.client.questions(all=True)
        ]
        given, actions = (lines(Path(f"{self.effects}.{name}")) for name in ("answers", "actions"))
        about_answers = check_questions(questions, self.people.won, given, actions, totals)
        if self.faults == FAULTS or self.client.settings.store.replicas:
            wrong += about_answers
        else:
            totals["answers and approvals that were undone"] = about_answers.total()
            totals["steps that ran again, unrecorded"] = wrong.pop("recorded steps that ran again", 0)
            # What a failover costs when nothing waits for the replica: guarantee 7.
            totals["runs that ran again, unrecorded"] = wrong.pop(
                "runs that ran more often than their record says", 0
            )
        wrong += Counter(
            {"roles that exited by themselves": sum(role.poll() is not None for role in self.roles)}
        )
        return wrong, totals, faults

    def _settle(self, patience):
        """Until all is done, or nothing has moved for `patience` seconds."""
        deadline, least, heard = math.inf, math.inf, 0
        while time.monotonic() < deadline:
            status = self.client.status()
            left = sum(status.queued.values()) + status.counts.running + status.counts.waiting
            left += status.counts.undelivered
            if not left and all(run.finished for run in self.client.runs()):
                return
            if left < least or len(self.receiver.heard) > heard:
                deadline = time.monotonic() + patience
                least = min(left, least)
                heard = len(self.receiver.heard)
            print(f"The faults are over, and {left:,} runs and results are left.", file=sys.stderr)
            time.sleep(1)

    def _orphans(self):
        found = 0
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                variables = process.environ()
                found += "MATINS_RUN_ID" in variables and variables.get("MATINS_HOME") == str(self.stack.home)
        return found

    def close(self):
        if self.people:
            self.people.close()
        self.stack.close()
        self.model.__exit__()
        self.redis.kill()
        self.receiver.__exit__()


def _last(runs):
    return max((instant(run.until or run.scheduled_for) for run in runs), default=0)
