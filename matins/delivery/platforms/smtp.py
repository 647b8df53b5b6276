"""Writes a mail and hands it to a server."""

import re
import smtplib
import ssl
from base64 import b64encode
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr
from urllib.parse import unquote, urlsplit

from matins.delivery.platforms.base import SendRequest
from matins.delivery.platforms.errors import (
    PermanentError,
    RejectedError,
    SendError,
    TransientError,
    UnknownOutcomeError,
    WaitError,
)
from matins.delivery.text.html import html
from matins.delivery.text.render import plain

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LOGGED_IN, _GO_ON, _LOGIN_NEEDED = 235, 334, 530
# Gmail, Outlook and others call a limit on sending permanent, though it lifts within a day.
_SENDING_LIMIT = re.compile(
    r"^5\.4\.5\b|SubmissionQuotaExceeded|(daily|hourly|sending)[\w ]{0,20} (limit|quota)", re.IGNORECASE
)
_LIMIT_WAIT = 3 * 3600  # seconds; the waits that cost an entry no rung then outlast a day
_STYLE = "<style>table{border-collapse:collapse}td,th{border:1px solid #ccc;padding:4px 8px;text-align:left}</style>"


def compose(request: SendRequest, sender: str) -> EmailMessage:
    message, target = request.message, request.target
    mail = EmailMessage(SMTP.clone(cte_type="7bit"))
    mail["From"], mail["To"] = sender, target.chat_id
    # The library decodes an encoded word that it is given, and one could hide a line break.
    mail["Subject"] = " ".join(message.subject.replace("=?", "= ?").split())
    mail["Date"] = format_datetime(request.created_at)
    mail["Message-ID"] = f"<{request.key}@{parseaddr(sender)[1].rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"  # no out-of-office replies
    if target.thread_id:
        mail["In-Reply-To"] = mail["References"] = target.thread_id
    if message.markdown:
        mail.set_content(plain(request.lines) + request.note)
        mail.add_alternative(_STYLE + html(request.lines) + request.note, subtype="html")
    else:
        mail.set_content(message.content + request.note)
    for each in request.uploads:
        kind, _, subtype = each.media_type.partition("/")
        kind, subtype = (
            ("application", "octet-stream") if kind in ("message", "multipart") else (kind, subtype)
        )
        mail.add_attachment(each.stream().read(), maintype=kind, subtype=subtype, filename=each.name)
    return mail


def submit(url: str, mail: EmailMessage, timeout: float) -> str:
    handed_over = False
    try:
        with closing(_connect(url, timeout)) as server:
            _accepted(*server.mail(parseaddr(mail["From"])[1]))
            _accepted(*server.rcpt(mail["To"]))
            # Folding a long Message-ID would encode it, and then it would match no thread.
            data = mail.as_bytes(policy=mail.policy.clone(max_line_length=998))
            handed_over = True
            answer = _accepted(*server.data(data))
            with suppress(OSError):  # it has the mail, whatever becomes of the goodbye
                server.quit()
            return answer
    except smtplib.SMTPResponseException as error:
        raise _refusal(error) from None
    except (smtplib.SMTPNotSupportedError, ssl.SSLCertVerificationError, UnicodeError) as error:
        raise PermanentError(f"The mail server cannot be used: {error}") from None
    except OSError as error:
        if handed_over:
            raise UnknownOutcomeError(f"The connection broke before an answer: {error}") from None
        raise TransientError(f"Could not reach the mail server: {error}") from None


def _connect(url: str, timeout: float) -> smtplib.SMTP:
    parts = urlsplit(url)
    host, encrypted = parts.hostname or "", parts.scheme == "smtps" or parts.port == 465
    if encrypted:
        server: smtplib.SMTP = smtplib.SMTP_SSL(
            host, parts.port or 465, timeout=timeout, context=ssl.create_default_context()
        )
    else:
        server = smtplib.SMTP(host, parts.port or 587, timeout=timeout)
    try:
        server.ehlo_or_helo_if_needed()
        if not encrypted and (server.has_extn("starttls") or (parts.password and host not in _LOOPBACK)):
            # This fails if it cannot be had: a password never travels in the clear.
            server.starttls(context=ssl.create_default_context())
            server.ehlo()
        if parts.username:
            _log_in(server, unquote(parts.username), unquote(parts.password or ""))
    except BaseException:
        server.close()
        raise
    return server


def _log_in(server: smtplib.SMTP, user: str, password: str) -> None:
    offered = server.esmtp_features.get("auth", "").upper().split()
    usable = ["PLAIN", "LOGIN"] + ["CRAM-MD5"] * (user + password).isascii()
    if not set(usable) & set(offered):
        raise RejectedError(
            f"The mail server offers {f'only {_listed(offered)}' if offered else 'no way'} to log in, and Matins "
            f"has {_listed(usable)}. Turn on password login for the account, or use another server or port"
        )
    if (user + password).isascii():
        server.login(user, password)
        return
    # smtplib sends only ASCII, while the standard has UTF-8.
    if "PLAIN" in offered:
        code, said = server.docmd("AUTH PLAIN", _encoded(f"\0{user}\0{password}"))
    else:
        code, said = server.docmd("AUTH LOGIN")
        for answer in (user, password):
            if code == _GO_ON:
                code, said = server.docmd(_encoded(answer))
    if code != _LOGGED_IN:
        raise smtplib.SMTPAuthenticationError(code, said)


def _listed(methods: list[str]) -> str:
    return ", ".join(dict.fromkeys(methods))


def _encoded(text: str) -> str:
    return b64encode(text.encode()).decode()


def _refusal(error: smtplib.SMTPResponseException) -> SendError:
    said = (
        error.smtp_error.decode(errors="replace") if isinstance(error.smtp_error, bytes) else error.smtp_error
    )
    answer = f"SMTP {error.smtp_code} {said}"
    if _SENDING_LIMIT.search(said):
        return WaitError(answer, _LIMIT_WAIT)
    if error.smtp_code < 500:
        return TransientError(answer)
    if isinstance(error, smtplib.SMTPAuthenticationError) or error.smtp_code == _LOGIN_NEEDED:
        return RejectedError(answer)
    return PermanentError(answer)


def _accepted(code: int, text: bytes) -> str:
    if not 200 <= code < 300:
        raise smtplib.SMTPResponseException(code, text)
    return f"SMTP {code} {text.decode(errors='replace')}"
