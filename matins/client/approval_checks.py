"""Checks `--approve`. A name that gates nothing would leave its owner believing that something is guarded."""

from collections.abc import Iterator

from matins.core.errors import InputError
from matins.core.model.base import did_you_mean, quoted
from matins.core.model.job import Definition
from matins.core.model.values import START, TOOLS, granted
from matins.core.settings import Settings

_TOOLSET_OF = {name: toolset for toolset, tools in TOOLS.items() for name in (toolset, *tools)}


def check_approvals(job: Definition, settings: Settings) -> Iterator[str]:
    """Gives notices, or refuses the job."""
    toolsets = granted(job.toolsets, settings.agent.toolsets)
    servers = [each for each in toolsets if each.startswith("mcp:")]
    for name in (each for each in job.approve if each != START):
        hint = did_you_mean(name, [START, *_TOOLSET_OF, *servers], cutoff=0.7)
        if not job.prompt or job.agent_command:
            raise _refusal(name, f"is not start, and only the built-in agent has tools to approve.{hint}")
        if name.startswith("mcp:") and name not in servers:
            raise _refusal(name, f"is not among the job's toolsets.{hint or f' Give --toolset {name}.'}")
        if name in _TOOLSET_OF:
            if _TOOLSET_OF[name] not in toolsets:
                yield f"--approve {name} grants nothing. For the agent to have it, give --toolset {_TOOLSET_OF[name]}."
        elif not servers:  # whose tools are known only once a run has started them
            choices = f" Choose from: {START}, {', '.join(_TOOLSET_OF)}, mcp:NAME or one of its tools."
            raise _refusal(name, f"is not a toolset or a tool.{hint or choices}")


def _refusal(name: str, why: str) -> InputError:
    return InputError(f"approve: {quoted(name)} {why}", field="approve")
