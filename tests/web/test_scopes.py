"""Every route needs an `admin` token, unless it is listed here."""

import re

from fastapi.routing import iter_route_contexts

from matins.web.app import create_app

LISTED = {
    # A trigger, a ping, a question's or a file's link and a sign-in each check a secret of their own.
    "none": """
        GET /healthz, HEAD /healthz, GET /readyz, HEAD /readyz, GET /login, POST /login, GET /static,
        POST /api/v1/jobs/*/trigger, GET /ping/*, HEAD /ping/*, POST /ping/*, PUT /ping/*,
        GET /ping/*/*, HEAD /ping/*/*, POST /ping/*/*, PUT /ping/*/*,
        GET /answer/*, HEAD /answer/*, POST /answer/*, GET /files/*/*/*""",
    "read": """
        GET /openapi.json, HEAD /openapi.json, GET /metrics, GET /api/jobs, GET /api/jobs/*,
        GET /api/v1/jobs, GET /api/v1/jobs/*, GET /api/v1/runs, GET /api/v1/runs/*, GET /api/v1/runs/*/output,
        GET /api/v1/runs/*/steps, GET /api/v1/questions, GET /api/v1/questions/*, GET /questions,
        GET /api/v1/runs/*/deliveries, GET /api/v1/runs/*/follow, GET /api/v1/deliveries, GET /api/v1/deliveries/*,
        GET /api/v1/inbox, GET /api/v1/incidents, GET /api/v1/events, GET /api/v1/status, GET /api/v1/next,
        GET /, GET /jobs, GET /jobs/*, GET /runs, GET /runs/*, GET /deliveries, GET /incidents, GET /inbox,
        GET /api/v1/runs/*/files, GET /api/v1/runs/*/files/*, GET /runs/*/files/*, GET /api/v1/stats, GET /stats,
        GET /api/v1/audit, GET /api/v1/groups, GET /api/v1/tenants, GET /audit, GET /limits,
        GET /workers, GET /preview, POST /logout""",
    "schedule": """
        POST /api/v1/jobs, PATCH /api/v1/jobs/*, DELETE /api/v1/jobs/*, POST /api/v1/jobs/*/pause,
        POST /api/v1/jobs/*/resume, POST /api/v1/jobs/*/run, POST /api/v1/runs/*/cancel,
        POST /api/v1/jobs/pause, POST /api/v1/jobs/resume, POST /api/v1/jobs/remove, POST /api/v1/calls,
        POST /jobs/pause, POST /jobs/resume,
        POST /api/v1/deliveries/dead/redeliver, POST /api/v1/deliveries/*/redeliver,
        POST /api/v1/inbox/*/acknowledge, POST /api/v1/incidents/*/acknowledge,
        POST /api/jobs, PATCH /api/jobs/*, DELETE /api/jobs/*, POST /api/jobs/*/pause, POST /api/jobs/*/resume,
        POST /api/jobs/*/run,
        GET /jobs/new, POST /jobs/new, GET /jobs/*/edit, POST /jobs/*/edit, POST /jobs/*/run, POST /jobs/*/pause,
        POST /jobs/*/resume, POST /jobs/*/remove, POST /runs/*/cancel, POST /incidents/*/acknowledge,
        POST /deliveries/dead/redeliver, POST /deliveries/*/redeliver, POST /inbox/*/acknowledge""",
}


def routes(world):
    app = create_app(world.client, world.settings.web)._app
    return {
        f"{method} {re.sub(r'{.*?}', '*', route.path)}"
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ["GET"]
    }


def test_each_route_needs_admin_unless_it_is_listed(site, world):
    holders = {"none": site.stranger} | {scope: site.scoped(scope) for scope in ("read", "schedule", "admin")}
    job = world.add()
    own_secrets = {
        "POST /api/v1/jobs/*/trigger": {
            "url": f"/api/v1/jobs/{job.id}/trigger",
            "headers": {"authorization": f"Bearer {site.access.new_trigger(job.id)[1]}"},
        },
        "POST /login": {"data": {"token": site.access.new_link_code()}},
        "GET /static": {"url": "/static/matins.css"},
    }

    def lets_in(http, route):
        method, path = route.split()
        request = {"url": path.replace("*", "a" * 12)} | own_secrets.get(route, {})
        http.cookies.clear()  # or signing in would open the other routes
        with http.stream(method, **request) as response:
            assert response.status_code < 500
            return response.status_code not in (401, 403)

    needed = {
        route: next(scope for scope, http in holders.items() if lets_in(http, route))
        for route in routes(world)
    }
    listed = {route.strip(): scope for scope, text in LISTED.items() for route in text.split(",")}
    assert needed == dict.fromkeys(needed, "admin") | listed
    assert needed["POST /api/v1/jobs/*/backfill"] == "admin"
