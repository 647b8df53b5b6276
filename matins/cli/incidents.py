"""`matins incidents`."""

from typing import Annotated

import typer

from matins.cli.common import AnyJob, AsJson, client
from matins.cli.terminal import Cell, brief, counted, print_json, print_table, relative, say, tell
from matins.core.model.incident import Incident


def incidents(
    job: AnyJob = None,
    acknowledged: Annotated[
        list[str] | None,
        typer.Option("--ack", metavar="INCIDENT", help="Stop this one's reminders. Repeatable."),
    ] = None,
    closed_too: Annotated[bool, typer.Option("--all", help="The closed ones too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the open incidents. One closes when its job recovers.

    matins incidents
    matins incidents disk --all
    matins incidents --ack 5e0c91d27ab4
    """
    matins = client()
    changed = [matins.acknowledge_incident(id) for id in acknowledged or []]
    found = matins.incidents(job, all=closed_too)
    if as_json:
        print_json(found)
    elif acknowledged:
        then = " You will still hear of the recovery." * (not all(each.closed_at for each in changed))
        say(f"{counted(len(changed), 'incident')} acknowledged.{then}")
    elif found:
        rows = [
            [
                each.id,
                each.job_name or each.job_id,
                _state(each),
                str(each.count),
                relative(each.opened_at),
                relative(each.last_seen_at),
                each.run_id if closed_too else None,
            ]
            for each in found
        ]
        details = [[(brief(each.error), "yellow")] for each in found]
        print_table(
            ["INCIDENT", "JOB", "STATE", "TIMES", "OPENED", "LAST", "LAST RUN"], rows, ["JOB"], details
        )
    else:
        tell("There has been no incident." if closed_too else "No incident is open.")


def _state(incident: Incident) -> Cell:
    if incident.closed_at:
        return f"closed {relative(incident.closed_at)}", "dim"
    return ("acknowledged", "dim") if incident.acknowledged else ("open", "red")
