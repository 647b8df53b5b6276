"""Takes back a value that was shown masked. Each *** gets its own secret again, or the value is refused."""

import re
from typing import Any

from matins.core.errors import InputError
from matins.core.model.secret_patterns import hosts_in, is_secret_name, secret_spans
from matins.core.model.secrets import MASK, mask_text, masked

_LONE_MASK = re.compile(r"(?<!\*)\*\*\*(?!\*)")
_LIKE_A_TOKEN = "x1Y2" * 6


def has_stars(value: object) -> bool:
    try:
        return MASK in str(value)
    except (ValueError, RecursionError):  # too long a number, or too deep: it is refused for that
        return False


def unmasked(new: Any, old: Any, secret: bool = False) -> Any:
    """`secret` says that the value lies under a secret's name."""
    if new == masked(old, secret) and has_stars(new):
        return old
    if isinstance(new, dict):
        return _table(new, old if isinstance(old, dict) else {}, secret)
    if isinstance(new, list | tuple):
        items = _items(list(new), old if isinstance(old, list) else [], secret)
        return items if isinstance(new, list) else tuple(items)
    if not isinstance(new, str) or MASK not in new or new == old:
        return new
    if secret and (new == MASK or (old is not None and MASK in (new[:3], new[-3:]))):
        raise _lost()
    if not secret and isinstance(old, str) and (restored := _edited_url(new, old)):
        return restored
    if _has_mask(new):
        raise _lost()
    return new


def _table(new: dict[Any, Any], old: dict[Any, Any], secret: bool) -> dict[Any, Any]:
    gone = {key: each for key, each in old.items() if key not in new}
    if masked(gone, secret) != gone and any(each == MASK for key, each in new.items() if key not in old):
        raise _lost()  # renamed
    return {
        key: unmasked(each, old.get(key), secret or is_secret_name(str(key))) for key, each in new.items()
    }


def _items(new: list[Any], old: list[Any], secret: bool) -> list[Any]:
    left = [each for each in old if masked(each, secret) != each and each not in new]
    shown, found, edited = masked(left, secret), list(new), []
    for place, item in enumerate(new):
        if item in shown:
            alike = [each for each, seen in zip(left, shown, strict=True) if seen == item]
            if new[place:].count(item) < len(alike) and any(each != alike[0] for each in alike):
                raise InputError(
                    "Some of its values look alike when masked, so Matins cannot tell which to keep. "
                    "Type those that stay in full."
                )
            del left[shown.index(item)]
            shown.remove(item)
            found[place] = alike[0]
        elif item not in old and has_stars(item):
            edited.append(place)
    for place in edited:
        found[place] = unmasked(new[place], left[0] if len(left) == len(edited) == 1 else None, secret)
    return found


def _edited_url(new: str, old: str) -> str | None:
    """With its secrets, if each still has its place, and goes to the same host."""
    shown = mask_text(old)
    if re.search(r"\s", new + old) or not hosts_in(new) or hosts_in(new) != hosts_in(shown):
        return None
    secrets, places = [old[start:end] for start, end in secret_spans(old)], _places(shown)
    if len(secrets) != len(places) or any(places.count(each) != 1 for each in _places(new)):
        return None
    *pieces, rest = new.split(MASK)
    restored = "".join(
        piece + secrets[places.index(place)] for piece, place in zip(pieces, _places(new), strict=True)
    )
    # It must stay masked, and nothing may be joined to it.
    hidden = {(restored + rest)[start:end] for start, end in secret_spans(restored + rest)}
    return restored + rest if all(secrets[places.index(each)] in hidden for each in _places(new)) else None


def _places(shown: str) -> list[str]:
    """What leads up to each mask: a parameter's name, or else the URL so far."""
    return [re.split(r"[?&#]", shown[: mask.start()])[-1] for mask in re.finditer(re.escape(MASK), shown)]


def _has_mask(text: str) -> bool:
    """Whether a *** stands where a secret would. Markdown has them too."""
    filled = _LONE_MASK.sub(_LIKE_A_TOKEN, text)
    return re.search(r"(?:://\S*|[A-Z]=[\"']?)(?<!\*)\*\*\*(?!\*)", text) is not None or any(
        _LIKE_A_TOKEN in filled[start:end] for start, end in secret_spans(filled)
    )


def _lost() -> InputError:
    return InputError("It has *** where a secret was masked. Type the secret again.")
