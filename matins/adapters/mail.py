"""Mail over SMTP. The Message-ID is the same on every retry, though a receiver need not drop a repeat."""

from collections.abc import Iterator, Sequence

from matins.adapters.base import Adapter, Parcel, secret
from matins.adapters.text.lines import Line, lines_of
from matins.model.entry import Message
from matins.model.target import Target
from matins.settings.platforms import MAILBOX


class Mail(Adapter):
    platform = "email"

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

    def parts(self, message: Message) -> Iterator[Sequence[Line]]:
        yield lines_of(message) if message.markdown else ()

    def send(self, parcel: Parcel) -> str:
        from matins.adapters import smtp  # a command that only checks an address is spared this

        config = self.settings.platforms.email
        return smtp.submit(secret(config.url), smtp.compose(parcel, config.sender or ""), self.timeout)
