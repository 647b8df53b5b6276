"""The reference pages cannot drift from the code."""

import re
import tomllib

from typer.main import get_command
from typer.testing import CliRunner

import matins
from matins.cli.app import build_app
from matins.core.model.job import JobSpec
from matins.core.settings import Settings, load_settings
from matins.core.settings.reference import reference
from tests.docs.pages import ROOT, Page


def test_the_settings_page_holds_the_generated_reference():
    assert reference() in (ROOT / "docs/reference/settings.md").read_text(), "run `make format`"


def test_the_reference_states_the_defaults():
    defaults = load_settings()
    assert Settings(home=defaults.home, **tomllib.loads(reference())) == defaults


def test_the_public_python_names_are_listed():
    page = (ROOT / "docs" / "python.md").read_text()
    methods = [name for name in dir(matins.Matins) if not name.startswith("_")]
    assert [
        name for name in (*matins.__all__, *methods) if not re.search(rf"`(matins\.)?{name}\b", page)
    ] == []


def test_every_option_of_a_job_is_described():
    page = "".join((ROOT / "docs/reference" / name).read_text() for name in ("jobs.md", "agents.md")).replace(
        "-", "_"
    )
    assert [name for name in JobSpec.model_fields if not re.search(rf"`(__)?{name}\b", page)] == []


def test_every_command_is_listed():
    listed = {span.split()[0] for span in Page(ROOT / "docs/reference/commands.md").code_spans}
    assert set(get_command(build_app()).commands) - listed == set()


def schedules_in(heading, column):
    """The examples in one column of a table on the schedules page, each with whether `matins next` takes it."""
    table = (
        (ROOT / "docs/reference/schedules.md")
        .read_text()
        .partition(f"\n| {heading} |")[2]
        .partition("\n\n")[0]
    )
    examples = [
        text for row in table.splitlines()[2:] for text in re.findall("`(.+?)`", row.split("|")[column])
    ]
    assert examples
    return {text: CliRunner().invoke(build_app("next"), ["next", text]).exit_code == 0 for text in examples}


def test_the_example_schedules_are_taken():
    examples = schedules_in("Kind", 2) | schedules_in("To say", 2) | schedules_in("Expression", 1)
    assert [text for text, taken in examples.items() if not taken] == []


def test_the_refused_schedules_are_refused():
    assert [text for text, taken in schedules_in("Refused", 1).items() if taken] == []
