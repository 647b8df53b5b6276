"""A run's questions and approvals. Each is a step, whose value is the answer."""

import json
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from unicodedata import category

from matins.core.errors import InputError
from matins.core.model.base import quoted, well_formed
from matins.core.model.ids import derive
from matins.core.model.question import APPROVE, MAX_QUESTIONS, MAX_TEXT, Asking
from matins.core.model.time import humanize, millis
from matins.delivery.compose import Composer
from matins.runs.journal import Journal, Owner
from matins.runs.step_matching import Call
from matins.store.journals import StoredStep
from matins.store.questions import NewQuestion, Questions

_MOST_UNUSED = 3  # answers to a question whose text changes at each wake


class Answer(NamedTuple):
    text: str | None  # None if no one answered, and there is no default
    outcome: str  # as a sentence
    reason: str | None = None


class Asker:
    """Each method returns once there is an outcome. Until then it pauses the run, which later comes here again."""

    def __init__(self, owner: Owner, journal: Journal, questions: Questions, composer: Composer) -> None:
        self._owner, self._journal, self._questions, self._composer = owner, journal, questions, composer
        self._used: set[str] = set()

    def ask(self, asking: Asking, parent: str = "", caller: str = "", *, unordered: bool = False) -> Answer:
        # An answer belongs to the words that the person read, so other words are another question.
        kind = f"ask {derive(asking.text, *asking.choices)}"
        return self._answer(asking, Call(kind, "ask", parent, "", caller, unordered))

    def approve_start(self, text: str, scope: str, preface: str) -> Answer:
        """The approval holds for as long as `scope` stays the same."""
        kind = f"start {derive(self._owner.run.id, text, scope)}"
        return self._answer(_approval(preface + text), Call(kind, "approval"))

    def approve_call(self, text: str, key: str) -> Answer:
        """For the tool call whose step has this key. An approval is spent at once, so it serves one call."""
        job = self._owner.job
        surroundings = json.dumps([job.workdir, job.env, job.env_file], sort_keys=True)
        call = Call(f"call {derive(text, surroundings)}", "approval", key)
        if (answer := self._answer(_approval(text), call, afresh=True)).text == APPROVE:
            self._journal.never_repeat(key)
        return answer

    def _answer(self, asking: Asking, call: Call, *, afresh: bool = False) -> Answer:
        owner, journal = self._owner, self._journal
        timeout = asking.timeout or millis(owner.job.ask_timeout)
        step, value = journal.begin_question(call, timeout, afresh=afresh)
        self._used.add(step.id)
        if value is not None:
            return Answer(*json.loads(value))

        id = derive("question", owner.run.id, step.id, step.attempts)
        if (stored := owner.call_store(partial(self._questions.look, id))) is None:
            self._check_new(step, call)
        if stored is None or stored.record.state == "open":
            asking = replace(asking, text=owner.masker.values(asking.text))
            entries = self._composer.question(owner.job, owner.run, id, asking)
            journal.wait_for_answer(step, call, NewQuestion(id, asking, timeout, entries))

        question = stored.record
        if question.state == "answered":
            answer = Answer(question.answer, question.outcome, question.reason)
        else:
            answer = Answer(asking.default, f"No one answered within {humanize(timeout)}.")
        failed = answer.text is None or (asking.kind == "approval" and answer.text != APPROVE)
        error = answer.outcome if failed else None
        journal.end_question(step, json.dumps(answer).encode(), shown=answer.text or "", error=error)
        return answer

    def _check_new(self, step: StoredStep, call: Call) -> None:
        owner, journal = self._owner, self._journal
        if len(self._used) > MAX_QUESTIONS:
            journal.fail(f"The run has asked {MAX_QUESTIONS:,} questions, which is the limit.")
        if call.name != "ask" or call.unordered or not (unused := journal.asked_beside(step) - self._used):
            return
        advice = "If its text comes from the time or from a query, take that in a step."
        if len(unused) >= _MOST_UNUSED:
            journal.fail(
                f"Its question had other words each time that the run went on, so no answer fits. {advice}"
            )
        owner.note(
            f"A question has other words than the one that was answered, so it is asked anew. {advice}"
        )


def unanswered(asking: Asking, answer: Answer) -> str:
    return f"{answer.outcome} It asked: {quoted(asking.text, 200)}. To go on without an answer, give it a default."


def _approval(text: str) -> Asking:
    """A character that cannot be seen, or that reorders others, could make one command pass for another."""
    visible = "".join(
        each.encode("unicode_escape").decode() if _is_hidden(each) else each for each in well_formed(text)
    )
    if len(visible.encode()) > MAX_TEXT:
        raise InputError(f"It needs approval, and a person can be shown {MAX_TEXT // 1000} kB at most.")
    return Asking.approval(visible)


def _is_hidden(character: str) -> bool:
    return character not in "\n\t" and category(character) in ("Cc", "Cf", "Zl", "Zp")
