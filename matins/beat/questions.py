"""Looks after questions: their reminders, their expiry, and an incident for one that cannot be delivered."""

from itertools import islice

from matins.core.model.entry import INBOX, Entry, NewEntry, inbox_of
from matins.core.model.incident import QUESTION
from matins.core.model.job import Definition
from matins.core.model.question import Asking, Question
from matins.core.settings.live import LiveSettings
from matins.delivery import incidents
from matins.delivery.compose import Composer
from matins.store import Store

BATCH = 50
_JOBS_ASKED = 500


class Questions:
    def __init__(self, store: Store, settings: LiveSettings, composer: Composer) -> None:
        self._store, self._settings, self._composer = store, settings, composer

    def run_once(self) -> int | None:
        for id in (due := self._store.questions.due(BATCH)):
            self._tend(id)
        return 0 if len(due) == BATCH else None

    def _tend(self, id: str) -> None:
        store, reminder = self._store, None
        if (stored := store.questions.look(id)) is None:
            store.questions.tend(id, 0)
            return
        self._settings.refresh()
        question, job = stored.record, next(iter(store.jobs.get_many([stored.record.job_id])), None)
        entries = [
            each for each in store.entries.get_many(stored.entry_ids) if not each.target.startswith(INBOX)
        ]
        if job:
            self._review(question, job.definition, entries)
        if question.state == "open" and stored.remind_at and stored.remind_at <= store.now():
            reminder = self._reminder(question, job.definition, entries) if job else []
        store.questions.tend(id, stored.changes, reminder)

    def _reminder(self, question: Question, job: Definition, entries: list[Entry]) -> list[NewEntry]:
        """Only to where the question has arrived."""
        if (run := self._store.runs.get(question.run_id)) is None:
            return []
        reached = {each.target for each in entries if each.state == "delivered"}
        asking = Asking(question.text, question.choices, kind=question.kind)
        again = self._composer.question(job, run, question.id, asking, reminder=True)
        return [each for each in again if each.message.target.label in reached]

    def _review(self, question: Question, job: Definition, entries: list[Entry]) -> None:
        reached = {each.target for each in entries if each.state == "delivered"}
        missing = [each for each in entries if each.target not in reached]
        failed = [
            each for each in missing if each.state == "dead" or (question.state == "expired" and not reached)
        ]
        if failed and question.state in ("open", "expired"):
            self._report(question, job, failed[0])
        elif question.state == "answered" or (reached and not missing):
            incidents.close(self._store, question.job_id, QUESTION)

    def _report(self, question: Question, job: Definition, entry: Entry) -> None:
        store, composer = self._store, self._composer
        cause = f"could not be delivered to {entry.target}: {entry.last_error or 'it was never sent'}"
        advice = "To see and answer it: matins questions" if question.state == "open" else question.outcome

        def alerts(now: int) -> list[NewEntry]:
            # The job's own targets are likely to be the ones that do not work.
            owners = composer.own_targets(each.definition for each in islice(store.jobs.all(), _JOBS_ASKED))
            targets = [
                each for each in (*composer.failure_targets(job), *owners) if each.label != entry.target
            ]
            text = f"A question of job '{job.name or question.job_id}' {cause}\n\n{advice}"
            return composer.own_notice(
                "question.undelivered", text, targets or [inbox_of(None)], now, question.job_id, job.name
            )

        incidents.report(
            store,
            self._settings.current.policy.cooldown,
            alerts,
            job_id=question.job_id,
            job_name=job.name,
            kind=QUESTION,
            error=f"Question {question.id} {cause}",
            run_id=question.run_id,
        )
