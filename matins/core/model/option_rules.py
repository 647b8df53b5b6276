"""Which of a job's options go together."""

from matins.core.errors import InputError
from matins.core.model.job import ACTIONS, BEFORE_A_PROMPT, BUILT_IN_ONLY, FOLLOWING, AgentFields, JobSpec

AGENT_OPTIONS = list(AgentFields.model_fields)
# Options that mean nothing without one of certain actions.
NEEDS: dict[str, tuple[str, ...]] = {
    "args": ("call", "task"),
    "grace": ("expect_ping",),
    "script_args": ("script",),
    **dict.fromkeys(("inline", "preload"), ("call",)),
    **dict.fromkeys(("celery", "queue", "task_args", "task_options"), ("task",)),
    **dict.fromkeys(("select", "json_path", "monitor_headers"), ("monitor_url",)),
    **dict.fromkeys(AGENT_OPTIONS, ("prompt",)),
}
_EXCLUSIVE = [("inline", "interpreter"), ("monitor_script", "monitor_url"), ("select", "json_path")]
_EXCLUSIVE += [("inline", "preload"), ("message", "only_on_change")]
_EXCLUSIVE += [("agent_command", name) for name in BUILT_IN_ONLY]
_EXCLUSIVE += [
    ("expect_ping", name)
    for name in (
        *FOLLOWING,
        "attach",
        "only_on_change",
        "env_file",
        "approve",
        "ask_target",
        "check",
        "concurrency_group",
        "jitter",
        "max_lateness",
        "ok_exit",
        "repeat",
        "retries",
    )
]


def spelled(actions: tuple[str, ...]) -> str:
    return " or ".join(each if each == "expect_ping" else f"a {each}" for each in actions)


def check_action(job: JobSpec) -> None:
    """Refuse options that do not go together."""
    values = vars(job)
    given = [action for action in ACTIONS if values[action]]
    if not given:
        raise InputError(
            "A job needs something to do: give a command, a script, a call, a task, a prompt, a message "
            "or a URL to monitor, or have it expect a ping."
        )
    if len(given) > 1 and set(given) - set(BEFORE_A_PROMPT) != {"prompt"}:
        raise InputError(f"A job does one thing: give only one of {' and '.join(given)}.")
    for option, actions in NEEDS.items():
        if values[option] and not set(actions) & set(given):
            raise InputError(f"{option} applies only to a job with {spelled(actions)}; remove it.")
    if job.ok_exit and (job.inline or not (job.command or job.script or job.call)):
        raise InputError(
            "ok_exit applies only to a command, a script or a call that is not inline; remove it."
        )
    for one, other in _EXCLUSIVE:
        if values[one] and values[other]:
            raise InputError(f"{one} and {other} do not go together; remove one.")
