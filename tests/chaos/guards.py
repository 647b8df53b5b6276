"""To show that the checker can fail: each guard is a file of the package, and a text to change in a copy of it."""

import shutil

from matins.store import script_text
from tests.support.installing import ROOT

LUA, LIMITS = "store/lua/", "store/lua/shared/limits.lua"
GUARDS = {
    "republishing": (LUA + "queues/republish.lua", "  dispatch_as(queue,", "  -- dispatch_as(queue,"),
    "journal": (LUA + "runs/write_step.lua", "if arg.is_first then", "if false then"),
    "waking": (LUA + "queues/release_due.lua", "do wake_run(id) end", "do end"),
    "first-answer": (LUA + "shared/questions.lua", "if question.state ~= 'open' then", "if false then"),
    "rescue": (LUA + "fleet/expired_leases.lua", "return answer(expired)", "return answer({})"),
    "start-approval": ("worker/approval.py", "if answer.text == APPROVE:", "if True:"),
    "tool-approval": ("agent/tools/approval.py", "if answer.text != APPROVE:", "if False:"),
    "concurrency": (LIMITS, "if rule.concurrency and redis", "if false and redis"),
    "rate": (LIMITS, "if not rule.rate then return nil end", "if true then return nil end"),
    "second-group": (LIMITS, "lines_of(job.group)", "{lines_of(job.group)[1]}"),
    "tenant": (LIMITS, "if rule_of(own).concurrency then", "if false then"),
    "freeing-places": (LUA + "shared/dispatch.lua", "redis.call('SREM', K.places .. name, id)", ""),
    "task-doubt": ("celery/task_action.py", "if not (in_doubt and", "if not (False and"),
    "restoring-files": ("runs/files.py", "if self._owner.run.has_journal else ()", "if False else ()"),
    "step-files": ("runs/journal_access.py", "attempt.files.keep_for_step()", "pass"),
    "freeing-files": (LUA + "shared/retention.lua", "release_files(run.file_hashes)", ""),
    "clearing-up": ("runs/scratch.py", "shutil.rmtree(left, ignore_errors=True)", "pass"),
    "freeing-steps": (LUA + "shared/retention.lua", "if run.has_journal then", "if false then"),
}


def changed_copy(changes, folder):
    """Returns the folder, for the roles' PYTHONPATH."""
    package = shutil.copytree(ROOT / "matins", folder / "matins")
    for file, old, new in changes:
        text = (package / file).read_text()
        assert old in text
        (package / file).write_text(text.replace(old, new))
    return folder


def take_out(guards, folder):
    changed_copy(map(GUARDS.get, guards), folder)
    # For this process too, whose client gives the answers and prunes the store.
    script_text._FOLDER = folder / "matins" / LUA
    script_text.with_fragments.cache_clear()
    return folder
