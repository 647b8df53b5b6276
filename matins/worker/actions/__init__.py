"""The actions that need nothing but the worker. Others, such as the agent, are added where the worker is built."""

from matins.runs.attempt import Action
from matins.worker.actions.call import call_action
from matins.worker.actions.inline import inline_action
from matins.worker.actions.plain import message_action, monitor_action
from matins.worker.actions.shell import command_action, script_action

# By `Definition.action`.
ACTIONS: dict[str, Action] = {
    "command": command_action,
    "script": script_action,
    "call": call_action,
    "inline": inline_action,
    "message": message_action,
    "monitor_url": monitor_action,
}
