"""JSON values and JSON Schemas, as lines."""

import json


def fields(owner, value):
    """The path of every field in `value`."""
    yield owner
    if isinstance(value, list):
        for item in value:
            yield from fields(f"{owner}[]", item)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from fields(f"{owner}.{name}", item)


def described(owner, schema, document, *, is_input):
    """The fields, types and choices in `schema`. References are followed, since their names are private."""
    if "$ref" in schema:
        target = document
        for part in schema["$ref"].split("/")[1:]:
            target = target[part]
        if target is document or schema["$ref"].endswith("/JsonValue"):  # it refers to itself
            return
        schema = target | {key: value for key, value in schema.items() if key != "$ref"}

    def within(owner, part):
        return described(owner, part, document, is_input=is_input) if isinstance(part, dict) else ()

    yield owner
    kinds = schema.get("type", [])
    for kind in [kinds] if isinstance(kinds, str) else kinds:
        if kind not in ("object", "array", "null"):
            yield f"{owner} as {kind}"
    for choice in schema.get("enum", []):
        yield f"{owner} = {json.dumps(choice)}"
    if is_input:
        yield from (f"{owner} requires {name}" for name in schema.get("required", []))
        if schema.get("default") is not None:
            yield f"{owner} defaults to {json.dumps(schema['default'])}"
    for alternative in (*schema.get("anyOf", []), *schema.get("oneOf", []), *schema.get("allOf", [])):
        yield from within(owner, alternative)
    for name, part in schema.get("properties", {}).items():
        yield from within(f"{owner}.{name}", part)
    yield from within(f"{owner}[]", schema.get("items"))
    yield from within(f"{owner}.*", schema.get("additionalProperties"))
