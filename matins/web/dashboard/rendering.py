"""Templates, redirects and forms: what every page needs."""

import re
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import parse_qsl, quote, unquote
from zoneinfo import ZoneInfo

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from markupsafe import Markup, escape

from matins.client.pages import Page
from matins.core.model.base import well_formed
from matins.core.model.file import PICTURES, spelled_size
from matins.core.model.ids import new_token
from matins.core.model.run import dollars
from matins.core.model.time import format_duration, humanize, millis, relative_to, rfc3339
from matins.web.caller import Caller
from matins.web.dashboard import paging, wording

_TONES = {
    "good": "ok delivered sent answered",
    "bad": "error failing timeout lost dead permanent rejected",
    "warn": "retrying missed paused transient wait unknown open expired",
    "busy": "running waiting sending queued pending scheduled",
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states.split()}
_FLASH = "matins_said"
_PASSING = "~"  # in front of a message that soon stops being true
_TERMINAL_CODES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|\Z)|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)"
)
_LONGEST_LABEL = 48


def tone(state: str | None) -> str:
    return _TONE_OF.get(state or "", "idle")


def shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


@pass_context
def _ago(context: Mapping[str, Any], when: datetime) -> Markup:
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        rfc3339(when), _date(context, when), relative_to(context["now"], when)
    )


@pass_context
def _date(context: Mapping[str, Any], when: datetime) -> str:
    return f"{when.astimezone(ZoneInfo(context['zone'])):%a %d %b %Y, %H:%M:%S %Z}"


def _prose(message: str) -> Markup:
    """One of our messages, with its `commands` set as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(message))))


_templates = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "new_key": new_token,
    "pictures": PICTURES,
    "with_filters": paging.with_filters,
    "next_page": paging.next_page,
    "previous_page": paging.previous_page,
}
_templates.filters |= {
    "tone": tone,
    "ago": _ago,
    "date": _date,
    "prose": _prose,
    "plain": lambda text: _TERMINAL_CODES.sub("", text),
    "shortened": shortened,
    "label": wording.label,
    "with_labels": wording.with_labels,
    "humanize": humanize,
    "duration": lambda span: format_duration(millis(span)),
    "dollars": dollars,
    "size": spelled_size,
    "number": "{:,}".format,
}


def page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    settings, said = request.app.state.client.settings, request.cookies.get(_FLASH)
    token = getattr(request.state, "token", None)
    tenant, web = token and token.tenant, settings.web
    shared = {
        "request": request,
        "token": token,
        "may_act": token is not None and token.scope != "read",
        "is_admin": token is not None and token.scope == "admin",
        "is_trusted": token is not None and token.is_trusted,
        "is_owner": token is not None and token.is_owner,
        "own_tenant": tenant,
        "now": int(time.time() * 1000),
        "zone": settings.zone_or_utc(),
        # Only its owner knows whether a Flower runs, and where.
        "flower": "flower_url" in web.model_fields_set and not tenant and web.flower_url.rstrip("/"),
        "said": unquote(said).removeprefix(_PASSING).split("\n") if said else [],
        "said_passes": (said or "").startswith(_PASSING),
    }
    response = HTMLResponse(well_formed(_templates.get_template(template).render(shared | values)), status)
    if said:
        response.delete_cookie(_FLASH)
    return response


def show(caller: Caller, template: str, status: int = 200, **values: Any) -> Response:
    """A page of records. It is given the label of each one's job, where that has no name."""
    lists = (each.items if isinstance(each, Page) else each for each in values.values())
    records = (record for each in lists for record in (each if isinstance(each, list) else [each]))
    unnamed = [each.job_id for each in records if getattr(each, "job_id", None) and not each.job_name]
    return page(caller.request, template, status, labels=caller.pages.labels(unnamed), **values)


def login_page(
    request: Request, status: int, back: str, error: str | None = None, unsent: str = ""
) -> Response:
    """`unsent` is a form that was posted to `back` after its session had ended."""
    fields = parse_qsl(unsent, keep_blank_values=True)
    return page(request, "login.html", status, back=own_path(back), error=error, unsent=unsent, fields=fields)


def error_page(request: Request, status: int, message: str, headers: Mapping[str, str]) -> Response:
    if status == 401:
        unsent = getattr(request.state, "unsent_form", "")
        here = quote(request.url.path) + f"?{request.url.query}" * bool(request.url.query)
        response = login_page(
            request, status, here if request.method == "GET" or unsent else "/", unsent=unsent
        )
    else:
        response = page(request, "error.html", status, message=message, code=status)
    response.headers.update(headers)
    return response


def own_path(path: str) -> str:
    return path if re.fullmatch(r"/(?![/\\])[!-~]*", path) else "/"


def redirect(path: str, said: Iterable[str] = (), *, passing: bool = False) -> Response:
    """To a page of ours, whatever `path` says. That page shows `said` once; if `passing`, until things move on."""
    response = RedirectResponse(own_path(path), 303)
    if text := quote("\n".join(said), errors="replace")[:3000]:
        response.set_cookie(_FLASH, _PASSING * passing + text, max_age=30, httponly=True, samesite="strict")
    return response


async def _form(request: Request) -> dict[str, str]:
    pairs = parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True)
    return {
        name: value.replace("\r\n", "\n") for name, value in pairs
    }  # a browser sends every line end as CRLF


Form = Annotated[dict[str, str], Depends(_form)]
