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

from matins.core.model.base import well_formed
from matins.core.model.file import PICTURES, spelled_size
from matins.core.model.ids import new_token
from matins.core.model.run import dollars
from matins.core.model.time import format_duration, humanize, millis, relative_to, rfc3339

_TONES = {
    "good": "ok delivered sent answered",
    "bad": "error timeout lost dead permanent rejected",
    "warn": "retrying missed paused transient wait unknown open expired",
    "busy": "running waiting sending queued pending scheduled",
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states.split()}
_FLASH = "matins_said"


def tone(state: str | None) -> str:
    return _TONE_OF.get(state or "", "idle")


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
_templates.globals |= {"new_key": new_token, "pictures": PICTURES}
_templates.filters |= {
    "tone": tone,
    "ago": _ago,
    "date": _date,
    "prose": _prose,
    "humanize": humanize,
    "duration": lambda span: format_duration(millis(span)),
    "dollars": dollars,
    "size": spelled_size,
    "number": "{:,}".format,
}


def page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    settings, said = request.app.state.client.settings, request.cookies.get(_FLASH)
    token = getattr(request.state, "token", None)
    shared = {
        "request": request,
        "token": token,
        "may_act": token is not None and token.scope != "read",
        "is_admin": token is not None and token.scope == "admin",
        "now": int(time.time() * 1000),
        "zone": settings.zone_or_utc(),
        "flower": settings.web.flower_url.rstrip("/"),
        "said": unquote(said).split("\n") if said else [],
    }
    response = HTMLResponse(well_formed(_templates.get_template(template).render(shared | values)), status)
    if said:
        response.delete_cookie(_FLASH)
    return response


def error_page(request: Request, status: int, message: str, headers: Mapping[str, str]) -> Response:
    if status == 401:
        here = request.url.path if request.method == "GET" else "/"
        response = page(request, "login.html", status, back=here, error=None)
    else:
        response = page(request, "error.html", status, message=message, code=status)
    response.headers.update(headers)
    return response


def redirect(path: str, said: Iterable[str] = ()) -> Response:
    """To a page of ours, whatever `path` says. That page shows `said` once."""
    response = RedirectResponse(path if re.fullmatch(r"/(?![/\\])[!-~]*", path) else "/", 303)
    if text := quote("\n".join(said), errors="replace")[:3000]:
        response.set_cookie(_FLASH, text, max_age=30, httponly=True, samesite="strict")
    return response


async def _form(request: Request) -> dict[str, str]:
    pairs = parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True)
    return {
        name: value.replace("\r\n", "\n") for name, value in pairs
    }  # a browser sends every line end as CRLF


Form = Annotated[dict[str, str], Depends(_form)]
