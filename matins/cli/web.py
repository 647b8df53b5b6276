"""Commands that serve HTTP and MCP, and say who may come in."""

import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from matins.cli.common import AsJson, JobName, client, logging_client
from matins.cli.terminal import print_json, print_table, relative, say, tell, warn
from matins.core.errors import InputError, MatinsError, StoreUnavailableError
from matins.core.model.token import Scope

if TYPE_CHECKING:
    from matins.client.access import Access
    from matins.client.internal import Client
    from matins.core.settings.web import Web

Host = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Default: from the settings.")]
_NO_SANDBOX = (
    "It can run any command as the workers' user, and so read every tenant's data. "
    "For someone whom you do not trust with that, give --scope schedule, with --allow-call if need be."
)


def web(
    host: Host = None,
    port: Annotated[int | None, typer.Option(min=0, max=65_535, help="Default: from the settings.")] = None,
) -> None:
    """Serve the dashboard, the HTTP API and the metrics.

    matins web
    matins web --port 8080
    """
    from matins.core.lifecycle import is_supervised
    from matins.web.app import create_app
    from matins.web.server import serve

    matins, settings = _serving("web", host)

    def on_listening(url: str) -> None:
        threading.Thread(target=matins.note_web_address, args=(url,), name="address", daemon=True).start()
        if sys.stdout.isatty() or is_supervised():  # a container's log is no place for it
            with suppress(StoreUnavailableError, OSError):
                print(f"\nDashboard: {_link(matins.access, settings.url or url)}\n", flush=True)

    serve(
        matins, create_app(matins, settings), settings, settings.port if port is None else port, on_listening
    )


def mcp(
    origin: Annotated[
        str | None, typer.Option(metavar="TARGET", help="The chat that the caller speaks for, over stdio.")
    ] = None,
    http: Annotated[
        bool, typer.Option("--http", help="Serve /mcp over HTTP, to callers with a token.")
    ] = False,
    host: Host = None,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="For --http.")] = 8643,
) -> None:
    """Let an agent schedule prompts and read their results, over MCP.

    matins mcp --origin telegram:555000111
    matins mcp --http
    """
    if find_spec("mcp") is None:
        raise MatinsError("MCP is an extra. Install Matins with it: pip install '.[mcp]' in the checkout.")
    if http and origin:
        raise InputError("Over HTTP each caller names its origin in the delivery headers. Drop --origin.")
    from matins.mcp.server import over_http, over_stdio
    from matins.web.server import serve

    if http:
        matins, settings = _serving("mcp", host)
        serve(matins, over_http(matins, settings), settings, port, lambda url: None)
    else:
        over_stdio(logging_client("mcp"), origin).run()


def token(
    action: Annotated[
        Literal["create", "list", "revoke", "link"],
        typer.Argument(metavar="ACTION", help="create, list, revoke; or link, to sign in."),
    ] = "list",
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="What the token is for.")] = None,
    scope: Annotated[Scope, typer.Option(metavar="SCOPE", help="read, schedule or admin.")] = "read",
    tenant: Annotated[
        str | None, typer.Option(metavar="NAME", help="It sees and touches only this tenant's records.")
    ] = None,
    allow_call: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="It may schedule only these functions, such as 'reports:*'. Repeatable."
        ),
    ] = None,
    workdir: Annotated[
        str | None, typer.Option(metavar="PATH", help="Where those are imported from.")
    ] = None,
    interpreter: Annotated[
        str | None, typer.Option(metavar="PATH", help="The Python that runs them.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make and revoke tokens for the HTTP API, or print a link that signs you in to the dashboard.

    matins token create grafana --scope read
    matins token create acme --scope schedule --tenant acme --allow-call 'reports:*'
    matins token revoke grafana
    matins token link
    """
    access = (matins := client()).access
    if (name is None) == (action in ("create", "revoke")):
        raise InputError(f"Write it like: matins token {action}{' NAME' if name is None else ''}")
    if action != "create" and (tenant or allow_call or workdir or interpreter):
        raise InputError("Those options are for a new token: matins token create NAME")
    if action == "link":
        settings = matins.settings.web
        link = _link(access, settings.url or settings.local_url)
        print_json({"url": link}) if as_json else print(link)
    elif action == "create":
        made, secret = access.create(name or "", scope, tenant, allow_call or (), workdir, interpreter)
        print_json(made.model_dump(mode="json") | {"token": secret}) if as_json else print(secret)
        tell(f"That is the {scope} token {made.name!r}. It is stored hashed, and cannot be shown again.")
        warn(
            ["With --allow-call its scope is schedule, since an admin could run anything."]
            * (made.scope != scope)
        )
        warn(
            [f"{made.workdir} is not a folder on this machine. Calls will fail unless the workers have it."]
            * bool(made.workdir and not Path(made.workdir).is_dir())
        )
        warn([_NO_SANDBOX] if made.tenant and made.is_trusted else [])
    elif action == "revoke":
        revoked = access.revoke(name or "")
        print_json(revoked) if as_json else say(f"Revoked {revoked.name}.")
    elif as_json:
        print_json(access.tokens())
    elif found := access.tokens():
        print_table(
            ["ID", "NAME", "SCOPE", "TENANT", "MAY CALL", "MADE"],
            [
                [
                    each.id,
                    each.name,
                    each.scope,
                    each.tenant,
                    ", ".join(each.allow_call),
                    relative(each.created_at),
                ]
                for each in found
            ],
        )
    else:
        tell("No tokens yet. Make one: matins token create NAME --scope read")


def trigger(
    job: JobName,
    revoke: Annotated[bool, typer.Option("--revoke", help="Let no event fire it any more.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make the secret with which an outside event fires a job. The old one stops working.

    matins trigger deploy-notes
    """
    access = (matins := client()).access
    if revoke:
        id = access.revoke_trigger(job)
        print_json({"id": id, "revoked": True}) if as_json else say(f"No event fires job {id} any more.")
        return
    id, secret = access.new_trigger(job)
    settings = matins.settings.web
    url = f"{(settings.url or settings.local_url).rstrip('/')}/api/v1/jobs/{id}/trigger"
    if as_json:
        print_json({"url": url, "secret": secret})
    else:
        print(f"curl -H 'Authorization: Bearer {secret}' --data-binary @event.json {url}")
        tell("The secret is stored hashed, and cannot be shown again. The job is handed the body as data.")


def ping_url(
    job: JobName,
    renew: Annotated[
        bool, typer.Option("--renew", help="Make a new one. The old one stops working.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print the secret URL of a job that expects pings.

    matins ping-url backup
    """
    matins = client()
    url = matins.ping_url(job, renew=renew)
    print_json({"url": url}) if as_json else print(url)
    if not matins.settings.web.url and not as_json:
        tell("Only this machine can reach that. For others, set url and host under [web].")


def _serving(role: str, host: str | None) -> tuple["Client", "Web"]:
    matins = logging_client(role)
    matins.never_wait_for_migration()
    _ = matins.access.owner_secret  # made now, so that a home which cannot hold it is an error at the start
    return matins, matins.settings.web.model_copy(update={"host": host} if host else {})


def _link(access: "Access", url: str) -> str:
    return f"{url.rstrip('/')}/login?code={access.new_link_code()}"
