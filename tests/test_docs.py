"""The docs cannot drift from the code."""

import re
import tomllib
from pathlib import Path

import pytest

import matins
from matins.model.job import JobSpec
from matins.settings import Settings, load_settings
from matins.settings.reference import reference

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
