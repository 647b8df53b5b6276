"""How a secret is recognised: by its name, or by its place in a URL or a command."""

import re
from collections.abc import Iterator
from functools import lru_cache

Span = tuple[int, int]

_SURE = (
    r"secrets?|token|passwords?|passwd|passphrase|passcode|secret[_-]?key[_-]?base"
    r"|(?:api|secret|access|priv|private|master|auth|app|encryption|signing)[_-]?keys?"
    r"|(?:db|pg|sql|redis|smtp|mail|ftp|ssh|admin|root|user)(?:pass|pwd)"
)
_SECRET_NAME = re.compile(
    rf"({_SURE}|credentials?|signature|authorization|cookie"
    r"|(?<![a-z])(key|pass|pwd?|auth|sig|dsn|pat|jwt))"
    r"(?![a-z])(?!.*[_-](file|path|dir|limit|count|name|id|url)$)",
    re.IGNORECASE,
)
_SURE_NAME = re.compile(rf"(?!no-).*({_SURE}|(?<![a-z])(pass|pwd))", re.IGNORECASE)

_URL = re.compile(r"(?<=://)(?:([^\s/]*)@)?([^\s/?#\"'<>]*)([^\s?#\"'<>]*)([^\s\"'<>]*)")
_LONG_WORD = re.compile(r"[\w:-]{20,}")
_PROSE = re.compile(r"[A-Za-z][a-z]*\d{0,4}|[A-Z]+|\d{0,4}")
_HOOK_TOKEN = re.compile(r"/(?:services/T\w+/B\w+|webhooks/\d+)/([^/]+)")  # Slack's and Discord's
_QUERY_PAIR = re.compile(r"(?<=[?&#])([^=&#?]+)=([^&#]+)")

# A shell's word, quoted or not. One that starts like a variable, a path or a flag is no secret itself.
_BARE = r"[^\s\"'$`;&|/~<>(\\-][^\s\"'`;&|]*"
_QUOTED = r"(?<=')[^'/~\n][^'\n]*(?=')|(?<=\")[^\"$`/~\n][^\"\n]*(?=\")"
_VALUE = rf"[\"']?(?P<value>{_QUOTED}|{_BARE})"
_ASSIGNED_TO = re.compile(r"(?<![\w-])(?P<dashes>-{0,2})(?P<name>[A-Za-z_][\w-]{0,99})=")
_ASSIGNED = re.compile(_VALUE)
_ASSIGNED_LIKE_A_PATH = re.compile(r"[\"']?(?P<value>[/-][^\s\"'`;&|]+)")
_FLAG = re.compile(rf"(?<![\w-])--(?P<name>[\w-]{{1,99}}) +{_VALUE}")
_JSON_PAIR = re.compile(r'"(?P<name>[\w-]{1,99})\\?": ?\\?"(?P<value>[^"$\\\n][^"\\\n]*)')
_HEADER = re.compile(
    r"(?:-H|--header)[ =]?[\"'](?P<name>[\w-]{1,99}): ?(?:[A-Za-z]+ )?+(?P<value>[^\"'$`\n]+)(?=[\"'])"
)
_SCHEME = re.compile(
    rf"(?:\bBearer|(?i:authorization: (?:basic|bearer|token))) (?![A-Z_]+\b)(?P<value>{_BARE})"
)
_JOINED_P = rf"-p(?!(?:rint[0f]?|rune|ath|erm)(?!\S)){_VALUE}"  # but not `find /var/lib/mysql -print`
# Short flags mean a password only to certain programs.
_BY_PROGRAM = {
    program: re.compile(rf"(?<!\S){flag}")
    for program, flag in {
        "curl": rf"(?:-[A-Za-z]{{0,9}}[uU] ?|--(?:proxy-)?user[ =])(?:(')|(\")|)[\w.@$\\{{}}-]{{0,99}}:"
        rf"(?P<value>(?(1)[^'\n]+|(?(2)[^\"$`\n][^\"\n]*|{_BARE})))",
        "mysql": _JOINED_P,
        "mariadb": _JOINED_P,
        "redis-cli": rf"-a {_VALUE}",
        "sshpass": rf"(?<=sshpass )-p ?{_VALUE}",
        "docker login": rf"-p {_VALUE}",
    }.items()
}
_END_OF_COMMAND = re.compile(r"(?<!\\)\n| [|&]{1,2} |; ")
_ANY_SIGN = re.compile(r"[=:]|Bearer | -")


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[-200:])  # secretKey
    return name != "PWD" and _SECRET_NAME.search(words) is not None


def secret_spans(text: str, *, guessing: bool = True) -> list[Span]:
    """In order, and apart. With `guessing`, also what only looks like a token, or is only named like one."""
    if not _ANY_SIGN.search(text):
        return []
    spans: list[Span] = []
    for start, end in sorted([*_in_urls(text, guessing), *_in_commands(text, guessing)]):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        elif start < end:
            spans.append((start, end))
    return spans


def hosts_in(text: str) -> list[str]:
    return [url[2] for url in _URL.finditer(text)]


def _is_prose(text: str) -> bool:
    """Words and small numbers are no token."""
    return all(map(_PROSE.fullmatch, re.split(r"[_:./-]", text)))


def _in_urls(text: str, guessing: bool) -> Iterator[Span]:
    for url in _URL.finditer(text) if "://" in text else ():
        if url[1]:
            yield url.start(1) + url[1].find(":") + 1, url.end(1)
        # With no host, the path is a file's.
        for word in _LONG_WORD.finditer(text, url.start(3 if url[2] else 4), url.end()) if guessing else ():
            if not _is_prose(word[0]):
                yield word.span()
        yield from (hook.span(1) for hook in _HOOK_TOKEN.finditer(text, *url.span(3)))
        pairs = _QUERY_PAIR.finditer(text, *url.span(4))
        yield from (pair.span(2) for pair in pairs if is_secret_name(pair[1]) or pair[1] == "code")


def _in_commands(text: str, guessing: bool) -> Iterator[Span]:
    found = [each for each in _SCHEME.finditer(text) if len(each["value"]) >= 6]
    if "=" in text:
        found += _assigned_secrets(text, guessing)
    for pattern, sign in ((_FLAG, "--"), (_JSON_PAIR, '":')):
        if sign in text:
            found += [each for each in pattern.finditer(text) if _SURE_NAME.fullmatch(each["name"])]
    if " -" in text:
        found += [each for each in _HEADER.finditer(text) if is_secret_name(each["name"])]
        found += _password_flags(text)
    return (each.span("value") for each in found)


def _assigned_secrets(text: str, guessing: bool) -> Iterator[re.Match[str]]:
    """A variable's name is taken at its word. Elsewhere `key` and the like mean too many things."""
    end = 0  # no value is read twice, or a long word full of = would take minutes
    for each in _ASSIGNED_TO.finditer(text):
        name, sure = each["name"], _SURE_NAME.fullmatch(each["name"])
        secret = is_secret_name(name) if name.isupper() and not each["dashes"] else sure
        if not secret or each.start() < end:
            continue
        plain = _ASSIGNED.match(text, each.end())
        if not (found := plain or _ASSIGNED_LIKE_A_PATH.match(text, each.end())):
            continue
        end, value = found.end(), found["value"]
        doubted = not plain or (not sure and not guessing and "KEY" in name)  # SORT_KEY=created_at
        if (sure or len(value) >= 6) and not (doubted and _is_prose(value)):
            yield found


def _password_flags(text: str) -> Iterator[re.Match[str]]:
    for program, flag in _BY_PROGRAM.items():
        start = text.find(program)
        while start >= 0:
            end = ending.start() if (ending := _END_OF_COMMAND.search(text, start)) else len(text)
            # A quoted password may go on past what looks like the command's end.
            yield from (flag.match(text, each.start()) or each for each in flag.finditer(text, start, end))
            start = text.find(program, end)
