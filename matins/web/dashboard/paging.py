"""Links between the pages of a list. A cursor only leads onwards, so the URL carries the earlier ones."""

from starlette.datastructures import URL, QueryParams

from matins.client.pages import PageRequest

_REMEMBERED = 50  # pages; from before those, Previous leads to the first


def window(cursor: str, size: int = 30) -> PageRequest:
    return PageRequest(size, cursor or None)


def with_filters(url: URL, **filters: object) -> str:
    """The first page of this list, with some filters changed."""
    url = url.remove_query_params(["cursor", "earlier", *filters])
    return _local(url.include_query_params(**{name: value for name, value in filters.items() if value}))


def next_page(url: URL, cursor: str) -> str:
    return with_filters(url, cursor=cursor, earlier=" ".join(_cursors(url)[-_REMEMBERED:]))


def previous_page(url: URL) -> str | None:
    if not (cursors := _cursors(url)):
        return None
    return with_filters(url, cursor="".join(cursors[-2:-1]), earlier=" ".join(cursors[:-2]))


def _cursors(url: URL) -> list[str]:
    """Those that led here, this page's last."""
    query = QueryParams(url.query)
    return [*query.get("earlier", "").split(), query["cursor"]] if query.get("cursor") else []


def _local(url: URL) -> str:
    return f"{url.path}?{url.query}".removesuffix("?")
