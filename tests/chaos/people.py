"""People who answer two at once, at the moment of expiry, or not at all; and a model that makes one tool call."""

import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

from matins import MatinsError
from tests.support.model_server import ModelServer


class People:
    def __init__(self, client, seed):
        self.won = []  # (question, answer), for each answer that was said to have been taken
        self.approved = threading.Event()  # a tool call, just now
        self._client, self._random, self._leaving = client, Random(seed), threading.Event()
        self._pool = ThreadPoolExecutor(64)
        self._pool.submit(self._watch)

    def close(self):
        self._leaving.set()
        self._pool.shutdown(cancel_futures=True)

    def _watch(self):
        seen = set()
        while not self._leaving.wait(0.1):
            with suppress(MatinsError):
                for question in (each for each in self._client.questions() if each.id not in seen):
                    seen.add(question.id)
                    expiry = question.expires_at.timestamp() + self._random.uniform(-0.005, 0.005)
                    at = self._random.choice([0, 0, 0, expiry, None])
                    for choice in self._random.sample(question.choices, 2) if at is not None else ():
                        self._pool.submit(self._answer, question, choice, at)

    def _answer(self, question, choice, at):
        self._leaving.wait(at - time.time())
        with suppress(MatinsError):
            self._client.answer(question.id, choice)
            self.won.append((question.id, choice))
            if choice == "approve" and "shell" in question.text:
                self.approved.set()


class OneCallModel(ModelServer):
    """It ends with the run's id, which the job's script has printed."""

    def __init__(self, command):
        super().__init__()
        self._command, self._lock = command, threading.Lock()

    def respond(self, request):
        messages = request.json["messages"]
        with self._lock:
            self.calls = [("shell", {"command": self._command})] * (messages[-1]["role"] != "tool")
            self.reply = re.search(r"printed\\n\\n(\w{16})", json.dumps(messages))[1]
            return self.answer(request)
