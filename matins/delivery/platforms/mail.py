"""Mail over SMTP. The Message-ID is the same on every retry, though a receiver need not drop a repeat."""

from collections.abc import Iterator, Sequence

from matins.core.model.entry import Message
from matins.core.model.target import Target
from matins.core.settings.platforms import MAILBOX
from matins.delivery.platforms.base import Adapter, SendRequest, secret
from matins.delivery.text.lines import Line
from matins.delivery.text.message import lines_of


class Mail(Adapter):
    platform = "email"
    files_go = "inside"

    def target(self, address: str) -> Target:
        # A mail library decodes what follows =?, and that could be a line break and a header.
        pattern = rf"(?!.*=\?)({MAILBOX})(?::(<[!-;=?-~]{{1,250}}>))?"
        return self._matching(
            address, pattern, "write email:ADDRESS[:<MESSAGE-ID>], as in email:me@example.org"
        )

    def home(self) -> str | None:
        return self.settings.platforms.email.home

    def lacks(self, target: Target) -> str | None:
        config = self.settings.platforms.email
        return (
            None
            if config.url and config.sender
            else "SMTP_URL and EMAIL_ADDRESS, or url and sender under [platforms.email]"
        )

    def largest_file(self, target: Target) -> int:
        return 18_000_000  # which is 25 MB once it is encoded

    def parts(self, message: Message) -> Iterator[Sequence[Line]]:
        yield lines_of(message) if message.markdown else ()

    def send(self, request: SendRequest) -> str:
        from matins.delivery.platforms import smtp  # a command that only checks an address is spared this

        config = self.settings.platforms.email
        return smtp.submit(secret(config.url), smtp.compose(request, config.sender or ""), self.timeout)
