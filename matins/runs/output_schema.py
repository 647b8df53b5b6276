"""`--output-schema`."""

import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from matins.core.errors import InputError
from matins.core.textfile import read_text

_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)


class OutputSchema:
    def __init__(self, path: Path) -> None:
        try:
            schema = json.loads(read_text(path, 100_000))
            kind = (
                validator_for(schema, Draft202012Validator)
                if isinstance(schema, dict)
                else Draft202012Validator
            )
            kind.check_schema(schema)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is not JSON: {error}. Mend it, and put nothing around it, such as ```."
            ) from None
        except SchemaError as error:
            raise InputError(
                f"{path} is not a JSON Schema: at {error.json_path}, {error.message[:200]}."
            ) from None
        self.text = json.dumps(schema, ensure_ascii=False)
        self._path, self._validator = path, kind(schema, registry=Registry())  # which fetches nothing

    def bare(self, answer: str) -> str:
        """As one line of JSON, with no fence around it."""
        text = fenced[1] if (fenced := _FENCED.fullmatch(answer.strip())) else answer
        return json.dumps(json.loads(text), ensure_ascii=False, allow_nan=False)

    def misfit(self, answer: str) -> str | None:
        try:
            problem = best_match(self._validator.iter_errors(json.loads(self.bare(answer))))
        except (ValueError, RecursionError) as error:
            return f"it is not JSON alone: {error}"
        except Unresolvable as error:
            raise InputError(
                f"{self._path} refers to {error.ref}, which is not in it. Put it all in one file."
            ) from None
        return f"at {problem.json_path}, {problem.message[:500]}" if problem else None
