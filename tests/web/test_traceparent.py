import pytest

from tests.support.collector import TRACEPARENT


@pytest.mark.parametrize(("header", "handed_on"), [(TRACEPARENT, TRACEPARENT), ("nonsense", ""), (None, "")])
def test_only_the_header_says_whose_trace_a_run_joins(site, world, monkeypatch, header, handed_on):
    monkeypatch.setenv("TRACEPARENT", TRACEPARENT.replace("4b", "00"))  # of whoever started the server
    job = world.add("manual", command='printf %s "$TRACEPARENT"')
    headers = {"traceparent": header} if header else {}
    site.admin.post(f"/api/v1/jobs/{job.id}/run", headers=headers)
    site.holding(site.access.new_trigger(job.id)[1]).post(f"/api/v1/jobs/{job.id}/trigger", headers=headers)
    world.work()
    assert [world.client.output(run).output for run in world.client.runs(job)] == [handed_on] * 2
