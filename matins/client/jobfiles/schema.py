"""The JSON Schema of a job file, for editors."""

import json
from typing import Any

from matins.core.model.options import TYPED, options_model


def schema() -> str:
    job = options_model("Job").model_json_schema()
    shared = job.pop("$defs", {})
    fields = job["properties"]
    fields["id"] = {
        "type": "string",
        "description": "Only for a job whose name is missing, or not its alone.",
    }
    fields["env"]["anyOf"].append({"type": "array", "items": {"type": "string"}})
    for name in TYPED:
        fields[name]["anyOf"].append({"type": "string"})
    for each in fields.values():
        each.pop("default", None)
    one = {"$ref": "#/$defs/Job"}
    whole: dict[str, Any] = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Matins jobs",
        "type": "object",
        "required": ["jobs"],
        "properties": {
            "$schema": {"type": "string"},
            "timezone": {"type": "string", "description": "For the jobs that name none."},
            "source": {
                "type": "string",
                "description": "What --prune knows this file by. Default: its path.",
            },
            "defaults": one | {"description": "Options for each job that does not give its own."},
            "jobs": {
                "anyOf": [{"type": "array", "items": one}, {"type": "object", "additionalProperties": one}]
            },
        },
        "patternProperties": {"^x-": {}},
        "additionalProperties": False,
        "$defs": {"Job": job, **shared},
    }
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"
