"""Writes a mail and hands it to a server."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr
from urllib.parse import unquote, urlsplit

from matins.delivery.platforms.base import SendRequest
from matins.delivery.platforms.errors import PermanentError, TransientError, UnknownOutcomeError
from matins.delivery.text.html import html
from matins.delivery.text.render import plain

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_STYLE = "<style>table{border-collapse:collapse}td,th{border:1px solid #ccc;padding:4px 8px;text-align:left}</style>"


def compose(request: SendRequest, sender: str) -> EmailMessage:
    message, target = request.message, request.target
    mail = EmailMessage(SMTP.clone(cte_type="7bit"))
    mail["From"], mail["To"] = sender, target.chat_id
    # The library decodes an encoded word that it is given, and one could hide a line break.
    title = " ".join(message.title.replace("=?", "= ?").split())
    mail["Subject"] = title + (" failed" if message.type == "run.failed" else "")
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
        said = (
            error.smtp_error.decode(errors="replace")
            if isinstance(error.smtp_error, bytes)
            else error.smtp_error
        )
        raise (PermanentError if error.smtp_code >= 500 else TransientError)(
            f"SMTP {error.smtp_code} {said}"
        ) from None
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
            server.login(unquote(parts.username), unquote(parts.password or ""))
    except BaseException:
        server.close()
        raise
    return server


def _accepted(code: int, text: bytes) -> str:
    if not 200 <= code < 300:
        raise smtplib.SMTPResponseException(code, text)
    return f"SMTP {code} {text.decode(errors='replace')}"
