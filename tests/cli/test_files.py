import json
import subprocess


def piped(stack, text, *arguments):
    done = subprocess.run(
        [stack.program, *arguments], env=stack.env, input=text, capture_output=True, text=True, check=True
    )
    return done.stdout


def test_import_export_and_apply_through_pipes(stack):
    crontab = "API_TOKEN=swordfish\n30 8 * * 1 date\n@reboot date\n"
    assert piped(stack, crontab, "import", "-", "--dry-run", "--tz", "Asia/Tokyo").count("08:30:00 JST") == 3
    report = json.loads(piped(stack, crontab, "import", "-", "--json"))
    assert (
        [job["command"] for job in report["imported"]],
        [each["where"] for each in report["problems"]],
    ) == (["date"], ["line 3"])

    exported = stack.cli("export")
    assert ("swordfish" in exported.stdout, "set: API_TOKEN" in exported.stderr) == (False, True)
    stack.env["API_TOKEN"] = "another"
    changed = exported.stdout.replace("30 8 * * 1", "weekdays at 9am")
    shown = piped(stack, changed, "apply", "-", "--dry-run")
    assert (
        'schedule: "30 8 * * 1" → "weekdays at 9am"' in shown,
        "swordfish" in shown,
        "another" in shown,
    ) == (True, False, False)
    assert stack.client.jobs()[0].schedule == "30 8 * * 1"
    assert json.loads(piped(stack, changed, "apply", "-", "--json"))["jobs"][0]["action"] == "change"
    assert stack.client.jobs()[0].schedule == "weekdays at 9am"


def test_a_job_that_has_left_its_file_is_named_until_it_is_pruned(stack):
    for name in ("old", "new"):
        (stack.folder / "jobs.toml").write_text(
            f'[[jobs]]\nname = "{name}"\nschedule = "@daily"\ncommand = "true"'
        )
        said = stack.cli("apply", "jobs.toml").stderr
    assert "--prune: old." in said
    assert "No longer" not in stack.cli("apply", "jobs.toml", "--prune").stderr
    assert [job.name for job in stack.client.jobs()] == ["new"]


def test_apply_shows_by_name_the_jobs_that_one_follows(stack):
    stack.client.add("@daily", command="true", name="by hand")
    text = """jobs = [
        {name = "first", schedule = "@daily", command = "true"},
        {name = "second", after = "%s", command = "true"},
    ]"""
    assert 'after: "first"' in piped(stack, text % "first", "apply", "-")
    assert 'after: "first" → "by hand"' in piped(stack, text % "by hand", "apply", "-")
