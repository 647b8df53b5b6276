"""Where in a file a value is."""

Place = tuple[str | int, ...]  # the keys and indexes that lead to it
Lines = dict[Place, int]
