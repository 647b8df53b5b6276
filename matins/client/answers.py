"""Answers and replies as the web takes them. There it is the token or the link that says who is speaking."""

from matins.client.lookup import Lookup
from matins.client.questions import find_question
from matins.core.model.question import Question
from matins.core.model.run import Run
from matins.store import Store


class Answers:
    def __init__(self, store: Store, lookup: Lookup) -> None:
        self._store, self._lookup = store, lookup

    def question(self, question_id: str) -> Question:
        return find_question(self._lookup, question_id)

    def by_link(self, code: str) -> Question | None:
        return self._lookup.open().questions.by_link(code)

    def of_run(self, run_id: str) -> list[Question]:
        return self._store.questions.of_run(run_id)

    def give(
        self, question: Question, text: str, by: str, reason: str | None = None, key: str | None = None
    ) -> Question:
        """A repeat with the same `key` is not a second answer."""
        return self._store.questions.answer(question, text, by, reason, key)

    def can_reply_to(self, run: Run) -> bool:
        return run.finished and run.has_journal and self._store.conversations.exists(run.id)

    def reply(self, run_id: str, text: str, key: str | None) -> Run:
        run = self._lookup.run(run_id)
        return self._lookup.run(self._store.conversations.reply(run.id, text, key and f"{run.id} {key}"))
