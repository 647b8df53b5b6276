"""The commented reference file, generated from the model so that it cannot drift."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo

from matins.core.model.base import sections
from matins.core.settings.model import Settings


def reference() -> str:
    """Every setting as TOML. A key with no default is commented out, with an example."""
    return "\n".join(_section(Settings, "")).strip() + "\n"


def _section(model: type[BaseModel], title: str) -> Iterator[str]:
    inner = sections(model)
    fields = {name: field for name, field in model.model_fields.items() if not field.exclude}
    tables = {name: field for name, field in fields.items() if isinstance(field.default, dict)}
    keys = {name: field for name, field in fields.items() if name not in inner and name not in tables}
    if title and keys:
        yield f"\n[{title.rstrip('.')}]"
    for name, field in keys.items():
        yield f"# {field.description}"
        yield (
            f"# {name} = {json.dumps(field.examples[0])}" if field.examples else f"{name} = {_default(field)}"
        )
    for name, field in fields.items():
        if name in tables:
            yield f"\n[{title}{name}]\n# {field.description}"
            for example in field.examples or []:
                yield from (f"# {key} = {_toml(value)}" for key, value in example.items())
        elif name in inner:
            yield from _section(inner[name], f"{title}{name}.")


def _default(field: FieldInfo) -> str:
    return _toml(TypeAdapter(field.rebuild_annotation()).dump_python(field.default, mode="json"))


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value)


def _update(page: Path) -> None:
    """Replace the page's last TOML block."""
    before, fence, rest = page.read_text().rpartition("```toml\n")
    page.write_text(before + fence + reference() + rest[rest.index("```") :])


if __name__ == "__main__":
    _update(Path(sys.argv[1]))
