"""A job. Its fields are declared here once; the client and the CLI derive their options from them."""

from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any, Final, Literal

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue

from matins.core.model.base import Extensible, Model, Text, at_most
from matins.core.model.rule import Rule
from matins.core.model.run import RunState
from matins.core.model.secrets import mask_text, masked
from matins.core.model.shape import shape_of
from matins.core.model.target import Target
from matins.core.model.time import Duration, Moment, Rungs, at_least
from matins.core.model.values import (
    AgentCommand,
    Approvals,
    Count,
    DateOrTime,
    Dates,
    Dollars,
    Effort,
    ExitCodes,
    FilePath,
    Filled,
    Function,
    Globs,
    Headers,
    Hosts,
    HttpUrl,
    Interpreter,
    KeyVariable,
    Modules,
    Name,
    Names,
    OneOrMore,
    Origin,
    Pool,
    Schedule,
    Tags,
    Targets,
    TaskArguments,
    TaskOptions,
    TenantName,
    Title,
    Toolsets,
    Variable,
    Words,
    joined_schedules,
    several,
)

DEFAULT_POOL = "default"
MAX_TARGETS = 20
PINS = ("model", "provider", "base_url", "api_key_env")
LIMITS = ("max_turns", "max_tokens", "daily_budget", "daily_tokens")
BUILT_IN_ONLY = (*PINS, *LIMITS, "toolsets", "allowed_hosts")
BOOKKEEPING = ("made_by", "source", "prompt_by")  # set by Matins itself
ACTIONS = ("command", "script", "call", "task", "message", "monitor_url", "prompt", "expect_ping")
BEFORE_A_PROMPT = ("script", "monitor_url")  # actions that go with one
FOLLOWING = {"after": "ok", "after_done": "done", "after_failure": "failed"}  # and the outcome that counts
FEATURES = (  # options that a worker must know, besides its action
    *("check", "ok_exit", "silence", "approve", "attach", "only_on_change", "env_file", "script_args"),
    *("select", "json_path", "monitor_headers", "output_schema", "allowed_hosts", "preload"),
)
ENQUEUE: Final = "enqueue"  # the source of a hidden job, whose runs are one-off calls
NOT_FOR_A_CALL = (
    *(
        *ACTIONS,
        *FOLLOWING,
        *BOOKKEEPING,
        "schedule",
        "start",
        "end",
        "repeat",
        "paused",
        "overlap",
        "jitter",
    ),
    *("catch_up", "max_lateness", "on_missed", "max_skips", "stale_after", "pause_after", "after_wait"),
    *("quiet_hours", "holidays", "skip_dates", "clock_changes", "stop_if_silent", "tags"),
)
DEFAULT_GRACE = timedelta(minutes=5)
TARGET_OPTIONS = ("deliver", "failure_target", "ask_target")

_ACTION_KEYS = (
    "expect_ping",
    "prompt",
    "inline",
    "call",
    "task",
    "script",
    "command",
    "message",
    "monitor_url",
)  # the first that a job has decides
_LABELS = ("command", "prompt", "script", "call", "task", "message", "monitor_url")

JobState = Literal["scheduled", "paused", "completed"]


class _AnyJob(Model):
    @property
    def pinned(self) -> bool:
        """It has a model, provider or server of its own, and never uses the fallback chain."""
        return any(getattr(self, name) for name in PINS)

    @property
    def leaders(self) -> dict[str, str]:
        """The jobs that it follows, each with the outcome that counts."""
        values = vars(self)
        return {
            id: outcome
            for option, outcome in FOLLOWING.items()
            if values[option]
            for id in several(values[option])
        }

    @property
    def groups(self) -> list[str]:
        return several(vars(self)["concurrency_group"])

    @property
    def label(self) -> str:
        """Its name; or for a job with none, the start of what it does."""
        values = vars(self)
        said = next(filter(None, map(values.get, _LABELS)), "expects a ping")
        return values["name"] or " ".join(mask_text(said[:4000]).split())[:200]


class CommonFields(_AnyJob):
    """The options of any job."""

    schedule: Schedule = Field(
        description="When it fires: words, cron, an interval or one time; several with ; between."
    )
    command: Annotated[Filled, at_most(32_000)] | None = Field(None, description="Run this shell command.")
    script: FilePath | None = Field(None, description="Run this .sh, .bash, .py or executable file.")
    call: Function | None = Field(None, description="Call this Python function: module:function.")
    task: Name | None = Field(None, description="Send this Celery task to an application's own workers.")
    prompt: Annotated[Filled, at_most(100_000)] | None = Field(
        None, description="Ask an agent. With a script, the agent is given the script's output."
    )
    message: Annotated[Filled, at_most(100_000)] | None = Field(
        None, description="Send this text as it is: a reminder."
    )
    monitor_url: HttpUrl | None = Field(
        None, description="Send what has changed on this page. With a prompt, call the agent only then."
    )
    expect_ping: bool = Field(
        False, description="Watch work that runs elsewhere, and calls the job's ping URL."
    )
    name: Name | None = Field(None, description="A name to use in place of the id.")
    description: Annotated[Filled, at_most(4000)] | None = Field(None, description="A note for people.")
    tags: Tags = Field(
        default_factory=list, description="A label, to find it and to act on many jobs at once."
    )
    tenant: TenantName | None = Field(
        None, description="Whose job it is. Tenants take turns, and a tenant's token sees only its own."
    )
    timezone: Text = Field(description="The schedule's zone, such as Europe/Berlin.")
    start: DateOrTime | None = Field(None, description="Fire from this date or time on, such as 2027-03-01.")
    end: DateOrTime | None = Field(None, description="Fire up to and including this date or time.")
    quiet_hours: Annotated[Filled, at_most(1000), BeforeValidator(joined_schedules)] | None = Field(
        None, description="Leave these hours out of the schedule, such as 22:00-07:00."
    )
    holidays: Annotated[Filled, at_most(1000)] | None = Field(
        None, description="Leave out this place's public holidays, such as US or DE-BY."
    )
    skip_dates: Dates = Field(default_factory=list, description="Leave this day out, such as 2027-12-24.")
    clock_changes: Literal["cron", "celery"] = Field(
        "cron", description="Whose rule applies in an hour that is skipped or repeated."
    )
    deliver: Targets = Field(
        default_factory=lambda: ["local"],
        description="Where results go: telegram:CHAT, webhook:URL, origin… The default, local, only keeps them.",
    )
    failure_target: Targets | None = Field(
        None, description="Where notices go; local for nowhere. Default: from the settings."
    )
    wrap_response: bool | None = Field(
        None, description="Start each result with the job's name and id. Default: from the settings."
    )
    title: Title | None = Field(
        None, description="The heading, and a mail's subject. It knows {name}, {date}, {time} and {status}."
    )
    attach: Globs = Field(
        default_factory=list, description="Send these files of the workdir too, such as 'out/*.png'."
    )
    only_on_change: bool = Field(False, description="An output like the last one is silent.")
    select: Annotated[Filled, at_most(1000)] | None = Field(
        None, description="Watch only this part of the page: a CSS selector."
    )
    json_path: Annotated[Filled, at_most(1000)] | None = Field(
        None, description="Watch only this part of the JSON, such as items[0].price."
    )
    monitor_headers: Headers = Field(default_factory=dict, description="Headers to send for the page.")
    ladder: Rungs | None = Field(None, description="The delays between tries of a send, such as 2m,5m,15m.")
    timeout: Annotated[Duration, at_least("100ms")] = Field(
        timedelta(hours=1), description="End a run after this long."
    )
    overlap: Literal["skip", "queue", "allow", "replace"] = Field(
        "skip", description="What an occurrence does while the last one is still running."
    )
    catch_up: Literal["once", "all", "skip"] = Field(
        "once", description="Which occurrences run after a time with no beat."
    )
    max_lateness: Annotated[Duration, at_least("1s")] | None = Field(
        None, description="Record an occurrence as missed when it is later than this."
    )
    on_lost: Literal["rerun", "report"] | None = Field(
        None,
        description="If its worker dies. By default it is run again, unless its agent is an outside one.",
    )
    jitter: Duration | None = Field(None, description="Delay each occurrence by up to this long.")
    pool: Pool = Field(DEFAULT_POOL, description="Run only on the workers of this pool.")
    concurrency_group: OneOrMore = Field(
        None, description="Share this group's limits: runs at once, and a rate."
    )
    priority: Literal["high", "normal", "low"] = Field(
        "normal", description="Which of its tenant's runs goes first, when they must wait."
    )
    workdir: FilePath | None = Field(
        None, description="Default: the script's folder, else the worker's HOME."
    )
    env: dict[Variable, Annotated[Text, at_most(32_000)] | None] = Field(
        default_factory=dict, description="Variables to set. One with no value is passed on from the worker."
    )
    env_file: FilePath | None = Field(
        None, description="Variables that the worker reads at each run, and never stores."
    )
    script_args: Words = Field(default_factory=list, description="An argument for the script.")
    args: dict[Text, JsonValue] = Field(
        default_factory=dict,
        description="Keyword arguments for the function or task. NAME:=JSON gives a typed one.",
    )
    celery: Name | None = Field(
        None, description="The task's application, as the settings name it. Default: the only one."
    )
    queue: Name | None = Field(None, description="The task's queue. Default: from the settings.")
    task_args: TaskArguments = Field(
        default_factory=list, description="The task's positional arguments, as a JSON list."
    )
    task_options: TaskOptions = Field(
        default_factory=dict, description="How the task is sent: priority, expires, time_limit and the like."
    )
    preload: Modules = Field(
        default_factory=list,
        description="Import this once, and fork each run from that. django sets Django up.",
    )
    inline: bool = Field(False, description="Call the function in the worker's own process.")
    interpreter: Interpreter | None = Field(
        None, description="The Python for a script or function; it comes first on PATH."
    )
    after: OneOrMore = Field(
        None, description="Also run when this job succeeds, with its output; with several, when all have."
    )
    after_done: Names = Field(
        default_factory=list, description="As after, but whether that job succeeds or fails."
    )
    after_failure: Names = Field(default_factory=list, description="Also run when this job fails.")
    after_wait: Annotated[Duration, at_least("100ms")] = Field(
        timedelta(hours=12), description="How long one of several leaders waits for the others."
    )
    stop_if_silent: bool = Field(False, description="A run with nothing to say starts no follower.")
    retries: Annotated[int, Field(ge=0, le=100)] = Field(
        0, description="Try a failed run again this many times."
    )
    pause_after: Count | None = Field(None, description="Pause the job after this many failures in a row.")
    check: Annotated[Filled, at_most(32_000)] | None = Field(
        None, description="A shell command that reads the output. Unless it exits with 0, the run fails."
    )
    ok_exit: ExitCodes = Field(default_factory=list, description="An exit code that is a success, besides 0.")
    silence: bool = Field(
        True, description="A run may have nothing to say. Turn it off to make silence a failure."
    )
    stale_after: Annotated[Duration, at_least("1s")] | None = Field(
        None, description="Alert when the job has had no success for this long, whatever the reason."
    )
    on_missed: Literal["alert", "record"] = Field(
        "alert", description="Whether to tell of occurrences that were missed and not caught up."
    )
    max_skips: Annotated[int, Field(ge=0, le=10**9)] | None = Field(
        None, description="Alert after this many skipped or replaced occurrences in a row; 0 is never."
    )
    grace: Annotated[Duration, at_least("100ms")] | None = Field(
        None, description="How late a ping may be. Default: 5m."
    )
    approve: Approvals = Field(
        default_factory=list,
        description="Wait for a person's approval of this: start, a toolset such as shell or mcp:NAME, or one tool.",
    )
    ask_target: Targets | None = Field(
        None, description="Where questions go. Default: where results go, else the inbox."
    )
    ask_timeout: Annotated[Duration, at_least("100ms")] = Field(
        timedelta(hours=12), description="How long a question waits for its answer."
    )
    made_by: Filled | None = Field(
        None, description="The job whose agent made it, and whose budget it spends."
    )
    source: Filled | None = Field(None, description="The job file, import or MCP caller that made it.")
    prompt_by: Filled | None = Field(None, description="Set if a restricted caller has written the prompt.")


class AgentFields(Model):
    """The options that only a job with a prompt can have."""

    model: Annotated[Filled, at_most(1000)] | None = Field(None, description="The model, as PROVIDER:MODEL.")
    provider: Annotated[Filled, at_most(100)] | None = Field(None, description="The model's provider.")
    base_url: HttpUrl | None = Field(None, description="A server of the job's own. It is sent no global key.")
    api_key_env: KeyVariable | None = Field(
        None, description="The variable that holds the job's own API key."
    )
    reasoning_effort: Effort | None = Field(None, description="How hard the model thinks.")
    agent_command: AgentCommand | None = Field(
        None, description="An outside agent, such as: claude -p {prompt}"
    )
    toolsets: Toolsets | None = Field(
        None,
        description="web, search, notes, send_message, ask, history, files, shell, schedule, mcp:NAME, or none.",
    )
    skills: Names = Field(default_factory=list, description="A folder with a SKILL.md, by name or by path.")
    context_from: Names = Field(
        default_factory=list, description="Show the agent this job's last good answer; self for its own."
    )
    monitor_script: FilePath | None = Field(
        None, description="Call the agent only when this prints something new."
    )
    allowed_hosts: Hosts = Field(
        default_factory=list, description="The web tool may fetch only from this host."
    )
    output_schema: FilePath | None = Field(
        None, description="The answer must be JSON that fits this JSON Schema."
    )
    max_turns: Count | None = Field(None, description="Model calls in one run.")
    max_tokens: Count | None = Field(None, description="Tokens in one run.")
    daily_budget: Dollars | None = Field(None, description="US dollars in one day.")
    daily_tokens: Count | None = Field(None, description="Tokens in one day.")


class JobFields(AgentFields, CommonFields):
    """The fields that read the same going in and coming out."""


class JobSpec(JobFields):
    """A job as its owner describes it."""

    model_config = ConfigDict(extra="forbid")

    origin: Origin | None = Field(None, description="The chat that the job was made from.")
    repeat: Count | None = Field(None, description="Complete the job after this many scheduled runs.")


_SHOWN = tuple(JobFields.model_fields)
# They are made by factories, since pydantic would deep-copy a plain list for every job that it reads.
DEFAULTS = {
    name: field.get_default(call_default_factory=True) for name, field in JobSpec.model_fields.items()
}


if TYPE_CHECKING:
    _StoredFields = JobSpec
else:
    _StoredFields = shape_of(JobSpec, _AnyJob)


class Definition(_StoredFields):
    """A job as it is stored. Reading one checks its shape, and none of the rules for input."""

    rule: Rule = Field(union_mode="left_to_right")
    templates: dict[str, JsonValue] = Field(
        default_factory=dict, description="Options as a job file has them, with their ${VARIABLES}."
    )

    @property
    def action(self) -> str:
        """The key in a worker's table of actions, and so the feature that a worker needs to run it."""
        return next((name for name in _ACTION_KEYS if getattr(self, name)), "unknown")

    @property
    def features(self) -> set[str]:
        """What a worker needs in order to run it."""
        values = vars(self)
        return {self.action, *[name for name in FEATURES if values[name] != DEFAULTS[name]]} - {"unknown"}

    @property
    def owner(self) -> str | None:
        """The restricted caller that made it, and may see and change it."""
        if self.made_by:
            return owner_for_agent(self.made_by)
        return self.source if self.source and self.source.startswith("mcp:") else None

    def shown(self, names: Iterable[str] = _SHOWN) -> dict[str, Any]:
        """The fields of `JobFields`, or some of them, with their secrets masked."""
        values = vars(self)
        return {name: (value := values[name]) and masked(value) for name in names}


def within_tenant(tenant: str | None, name: str) -> str:
    """As its owner would type it."""
    return f"{tenant}/{name}" if tenant else name


def owner_for_agent(job_id: str) -> str:
    return f"job:{job_id}"


class Repeat(Model):
    times: int | None
    completed: int


class _Identified(Model):
    id: str


class Job(JobFields, _Identified):
    """A job and how it has fared. Secrets in it are masked."""

    state: Extensible[JobState]
    revision: str = Field(description="Changes with each edit, pause and resume.")
    has_trigger: bool = Field(description="An outside event can fire it.")
    origin: Target | None
    repeat: Repeat
    created_at: Moment
    next_run_at: Moment | None
    paused_until: Moment | None = Field(None, description="It is paused, and resumes by itself then.")
    held_until: Moment | None = Field(None, description="Until then it waits for a quota or budget.")
    last_run_at: Moment | None
    last_status: Extensible[RunState] | None
    last_error: str | None
    last_delivery_error: str | None
    failures: int = Field(description="Runs that have failed in a row.")
    undelivered: int = Field(description="Entries that have not arrived, the dead ones included.")
    dead: int = Field(description="Entries that were given up on.")
    problems: list[str] = Field(
        default_factory=list, description="What keeps it from running or being heard, each with its fix."
    )
    notices: list[str] = Field(
        default_factory=list, description="What the caller should know about the change just made."
    )
