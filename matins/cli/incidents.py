"""`matins incidents`."""

from typing import Annotated

import typer

from matins.cli.common import AnyJob, AsJson, client
from matins.cli.terminal import brief, counted, print_json, print_table, relative, say, tell


def incidents(
    job: AnyJob = None,
    acknowledged: Annotated[
        list[str] | None,
        typer.Option("--ack", metavar="INCIDENT", help="Stop this one's reminders. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the open incidents. One closes when its job recovers.

    matins incidents
    matins incidents --ack 5e0c91d27ab4
    """
    matins = client()
    for id in acknowledged or []:
        matins.acknowledge_incident(id)
    found = matins.incidents(job)
    if as_json:
        print_json(found)
    elif acknowledged:
        say(f"{counted(len(acknowledged), 'incident')} acknowledged. You will still hear of the recovery.")
    elif found:
        rows = [
            [
                each.id,
                each.job_name or each.job_id,
                ("acknowledged", "dim") if each.acknowledged else ("open", "red"),
                str(each.count),
                relative(each.opened_at),
                relative(each.last_seen_at),
            ]
            for each in found
        ]
        details = [[(brief(each.error), "yellow")] for each in found]
        print_table(["INCIDENT", "JOB", "STATE", "TIMES", "OPENED", "LAST"], rows, ["JOB"], details)
    else:
        tell("No incident is open.")
