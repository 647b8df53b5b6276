"""schemathesis, against our own description of the API."""

import subprocess

import pytest

from tests.support.site import OWNER
from tests.support.stack import BIN

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.timeout(300)
def test_no_request_gets_a_server_error_or_an_answer_outside_the_spec(site, world, tmp_path):
    # No worker runs here, so whatever jobs it makes are only stored.
    job = world.add(deliver=["ops", "origin"], env={"A": None})
    run = world.result(job, state="error", error="It broke.")
    world.attempts("permanent")
    known = {"job": job.id, "job_id": job.id, "run_id": run.id, "entry_id": world.entries()[0].id}
    (tmp_path / "schemathesis.toml").write_text(
        "[parameters]\n" + "".join(f'"path.{name}" = "{id}"\n' for name, id in known.items())
    )
    command = [
        BIN / "schemathesis",
        "run",
        f"{site.url}/openapi.json",
        "--header",
        f"Authorization: Bearer {OWNER}",
    ]
    command += ["--checks", CHECKS, "--seed", "1", "--max-examples", "8", "--phases", "fuzzing"]
    command += [
        "--exclude-path-regex",
        "/(events|follow)$",
        "--exclude-method",
        "DELETE",
        "--suppress-health-check",
        "all",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
