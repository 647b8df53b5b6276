"""`matins audit`."""

from typing import Annotated

import typer

from matins.cli.common import TABLE_ROWS, AnyJob, AsJson, Limit, Tenant, client, say_if_cut
from matins.cli.terminal import Cell, print_json, print_table, relative, tell


def audit(
    job: AnyJob = None,
    tenant: Tenant = None,
    action: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this, such as edit or pause.")
    ] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Show who changed, ran, answered or removed what, newest first. A removed job is still found.

    matins audit disk
    matins audit --tenant acme --limit 100
    """
    found = client().audit(
        job, tenant=tenant, action=action, limit=limit or (None if as_json else TABLE_ROWS)
    )
    if as_json:
        print_json(found)
    elif found:
        rows: list[list[Cell]] = [
            [
                relative(each.at),
                each.actor,
                each.via,
                each.action.replace("_", " "),
                None if job else each.job_name or each.job_id,
                None if job or tenant else each.tenant,
                "; ".join(filter(None, [each.subject, each.summary])),
            ]
            for each in found
        ]
        print_table(
            ["WHEN", "WHO", "VIA", "DID", "JOB", "TENANT", "DETAILS"], rows, ["WHO", "JOB", "DETAILS"]
        )
        say_if_cut(len(found), limit)
    else:
        tell("No record matches." if job or tenant or action else "Nothing has been recorded yet.")
