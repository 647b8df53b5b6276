"""Commands that show jobs."""

from matins.cli.common import AsJson, JobName, client
from matins.cli.job_views import print_job, print_jobs
from matins.cli.terminal import counted, print_json, tell, warn
from matins.schedule.describe import describe


def list_(as_json: AsJson = False) -> None:
    """List the jobs, with how each is running and delivering.

    matins list
    """
    matins = client()
    jobs = matins.jobs()
    if as_json:
        print_json(jobs)
    elif jobs:
        print_jobs(jobs)
    else:
        tell('No jobs yet. Add one: matins add "every 5m" --command "df -h" --name disk')
    if unreadable := matins._backend.store.fleet.counts().jobs - len(jobs):
        warn([f"{counted(unreadable, 'job')} cannot be read. `matins status` says more."] * (unreadable > 0))
    if not as_json and (waiting := next((job for job in jobs if job.next_run_at), None)):
        warn(matins._absent_roles(waiting))


def show(job: JobName, as_json: AsJson = False) -> None:
    """Show one job in full.

    matins show disk
    """
    matins = client()
    stored = matins._stored(job)
    if as_json:
        print_json(matins._record(stored))
    else:
        print_job(matins._record(stored), describe(stored.definition.rule, stored.definition.timezone))
