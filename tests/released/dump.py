"""Every key of a Redis database as lines of JSON, which any server and version can load.

Bytes are carried as Latin-1 text, which loses none.
"""

import json
from itertools import chain


def read_keys(redis):
    """Each key's name, with its type and its value."""
    return {_text(name): _read(redis, name) for name in sorted(redis.scan_iter(count=1000))}


def save(redis, path):
    with path.open("w") as file:
        for name, (kind, value) in read_keys(redis).items():
            ttl = redis.pttl(_bytes(name))
            line = {"key": name, "type": kind, "value": value} | ({"ttl_ms": ttl} if ttl > 0 else {})
            print(json.dumps(line), file=file)


def load(redis, path):
    pipeline = redis.pipeline(transaction=False)
    for line in map(json.loads, path.read_text().splitlines()):
        name, kind, value = _bytes(line["key"]), line["type"], line["value"]
        if kind == "string":
            pipeline.set(name, _bytes(value))
        elif kind == "zset":
            pipeline.zadd(name, {_bytes(member): score for member, score in value.items()})
        else:
            items = chain.from_iterable(value.items()) if kind == "hash" else value
            command = {"hash": "HSET", "list": "RPUSH", "set": "SADD"}[kind]
            pipeline.execute_command(command, name, *map(_bytes, items))
        if "ttl_ms" in line:
            pipeline.pexpire(name, line["ttl_ms"])
    pipeline.execute()


def _read(redis, name):
    match kind := redis.type(name).decode():
        case "string":
            return kind, _text(redis.get(name))
        case "hash":
            return kind, {_text(field): _text(value) for field, value in sorted(redis.hgetall(name).items())}
        case "zset":
            return kind, {
                _text(member): score for member, score in redis.zrange(name, 0, -1, withscores=True)
            }
        case "list":
            return kind, list(map(_text, redis.lrange(name, 0, -1)))
        case "set":
            return kind, sorted(map(_text, redis.smembers(name)))
    raise ValueError(f"{name} is a {kind}, which cannot be dumped")


def _text(value):
    return value.decode("latin-1")


def _bytes(text):
    return text.encode("latin-1")
