"""Signing in and out."""

from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response

from matins.client.access import SESSION_LIFETIME
from matins.web.caller import CurrentCaller, open_to
from matins.web.dashboard.rendering import Form, login_page, own_path, page, redirect
from matins.web.guard import cookie_name

router = APIRouter()


@router.get("/login")
def follow_link(request: Request, code: str = "") -> Response:
    if not code:
        return login_page(request, 200, "/")
    return _sign_in(
        request, code, "/", "That link has expired, or is not whole. `matins token link` prints a new one."
    )


@router.post("/login")
def sign_in(request: Request, form: Form) -> Response:
    return _sign_in(
        request,
        form.get("token", "").strip(),
        form.get("back", "/"),
        "That is not a valid token.",
        form.get("unsent", ""),
    )


@router.post("/logout")
@open_to("read")
def sign_out(caller: CurrentCaller) -> Response:
    caller.access.sign_out(caller.request.cookies.get(cookie_name(caller.request), ""))
    response = redirect("/login")
    response.delete_cookie(cookie_name(caller.request))
    return response


def _sign_in(request: Request, secret: str, back: str, refusal: str, unsent: str = "") -> Response:
    if not (session := request.app.state.access.sign_in(secret)):
        return login_page(request, 401, back, refusal, unsent)
    site = request.app.state.client.settings.web.url or ""
    secure = request.url.scheme == "https" or site.startswith(f"https://{request.url.hostname}")
    fields = parse_qsl(unsent, keep_blank_values=True)
    response = page(request, "resend.html", back=own_path(back), fields=fields) if fields else redirect(back)
    response.set_cookie(
        cookie_name(request), session, SESSION_LIFETIME // 1000, secure=secure, httponly=True, samesite="lax"
    )
    return response
