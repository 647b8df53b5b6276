"""The jobs and the limits of a run under faults. The soak has the same."""

from pathlib import Path

HERE = Path(__file__).parent
CONCURRENCY = {"group pair": 2, "tenant acme": 2}
RATES = {"group paced": 3}  # starts in a second
# The jobs of each limit fire together, and are more than it lets through. Two of them have `paced` as a second group.
LIMITED = [
    {"concurrency_group": "pair", "priority": "high"},
    {"concurrency_group": "pair", "priority": "low"},
    {"concurrency_group": "pair", "tenant": "globex"},
    {"concurrency_group": "pair", "tenant": "acme"},
    *[{"concurrency_group": ["wide", "paced"]}] * 2,
    {"concurrency_group": ["pair", "paced"]},
    *[{"concurrency_group": "paced", "priority": priority} for priority in ("high", "normal", "low")],
    *[{"tenant": "acme", "priority": priority} for priority in ("high", "normal", "low")],
]


def set_limits(client):
    client.set_group("pair", concurrency=CONCURRENCY["group pair"])
    client.set_group("paced", rate=f"{RATES['group paced']}/s")
    client.set_group("wide", concurrency=100)
    client.set_tenant("acme", concurrency=CONCURRENCY["tenant acme"])


def plain_jobs(count, effects):
    """Each fires once a second, and is cheap enough to catch up on all that it has missed."""
    sharing = {1: {"tenant": "globex"}, 2: {"priority": "high"}, 3: {"priority": "low"}}
    return [
        {
            "schedule": "every 1s",
            "catch_up": "all",
            **_inline("note", effects),
            **sharing.get(number % 10, {}),
        }
        for number in range(count)
    ]


def featured_jobs(effects, every):
    """Each fires every so many seconds, and catches up only once: such runs go in turn, and these sleep or wait."""
    note = f"echo $MATINS_RUN_ID | tee -a {effects}"
    (gate := effects.with_name("gate.sh")).write_text(note)
    step = "value=$(matins step first -- mktemp -u XXXXXXXXXX) || exit"
    step += f"; echo $MATINS_RUN_ID first $value >> {effects}.steps"
    jobs = [
        {"command": f"{note}; sleep 1"},
        {"command": f"{step}; matins sleep 2s; {note}; sleep 1"},
        *[_inline("staged", effects)] * 3,
        *[_inline("asking", effects)] * 3,
        {"prompt": "Go", "script": gate, "toolsets": "shell", "approve": "shell"},
        *[{"command": f"{note} {effects}.actions", "approve": "start"}] * 2,
        {"name": "files", **_inline("filing", effects)},
        {"name": "task", "task": "shop.own_id"},
        *[_inline("limited", effects, limits=_limits_of(each)) | each for each in LIMITED],
    ]
    return [{"schedule": f"every {every}s", "catch_up": "once", "ask_timeout": "3s", **each} for each in jobs]


def _inline(function, effects, **more):
    return {
        "call": f"jobs:{function}",
        "inline": True,
        "workdir": HERE,
        "args": {"path": str(effects), **more},
    }


def _limits_of(job):
    groups = job.get("concurrency_group", [])
    groups = [groups] if isinstance(groups, str) else groups
    return [*(f"group {each}" for each in groups), f"tenant {job.get('tenant')}"]
