"""`matins mcp`, through the official SDK's client."""

import asyncio

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.platforms import TOKEN, Telegram
from tests.support.waiting import until

JOB = {"schedule": "0 8 * * *", "prompt": "Any news?", "name": "brief"}


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def test_an_agent_runs_its_own_jobs_over_stdio_and_nobody_elses(stack, model_server):
    stack.configure(
        **{f"agent__{name}": value for name, value in model_server.settings().items()},
        agent__toolsets="notes,shell",
    )
    stack.start("worker")
    owners = stack.client.add("@yearly", command="echo private", name="brief", deliver="origin")
    owners_run = stack.client.run(owners, wait=True)

    async def story():
        async with Client(
            StdioServerParameters(command=stack.program, args=["mcp"], env=stack.env)
        ) as client:
            assert len((await call(client, "preview_schedule", schedule="@daily"))["times"]) == 5
            job = await call(client, "create_job", **JOB)
            assert [each["id"] for each in (await call(client, "list_jobs"))["jobs"]] == [job["id"]]
            assert (await call(client, "edit_job", job="brief", prompt="Any more?"))["prompt"] == "Any more?"
            assert [
                (await call(client, f"{verb}_job", job="brief"))["state"] for verb in ("pause", "resume")
            ] == ["paused", "scheduled"]
            run = await call(client, "run_job", job="brief")
            assert (await call(client, "read_result", run_id=run["id"], wait=60))["output"] == "All quiet."
            assert [each["state"] for each in (await call(client, "list_runs", job="brief"))["runs"]] == [
                "ok"
            ]
            assert model_server.tools
            assert not any("shell" in name or "command" in name for name in model_server.tools)
            [letter] = (await call(client, "read_inbox"))["inbox"]
            await call(client, "acknowledge", entry_id=letter["id"])
            assert (await call(client, "read_inbox"))["inbox"] == []

            assert "cannot set command" in await refusal(client, "create_job", **JOB, command="id")
            assert "configured destination" in await refusal(
                client, "edit_job", job="brief", deliver="webhook:http://127.0.0.1:9"
            )
            assert "not a schedule" in await refusal(client, "create_job", **JOB | {"schedule": "soon"})
            assert "no run" in await refusal(client, "read_result", run_id=owners_run.id)
            assert "no such entry" in await refusal(
                client, "acknowledge", entry_id=stack.client.inbox()[0].id
            )
            for tool in ("edit_job", "pause_job", "resume_job", "run_job", "remove_job", "list_runs"):
                assert "You have no job" in await refusal(client, tool, job=owners.id)
            stack.client.edit(job["id"], toolsets="shell")
            assert "only its owner" in await refusal(client, "edit_job", job="brief", prompt="Delete it all")
            await call(client, "remove_job", job="brief")

    asyncio.run(story())
    assert [job.id for job in stack.client.jobs()] == [owners.id]


def test_over_http_it_needs_a_token_and_carries_the_callers_origin(stack, model_server):
    with Telegram() as telegram:
        stack.configure(**{f"agent__{name}": value for name, value in model_server.settings().items()})
        stack.configure(platforms__telegram__token=TOKEN, platforms__telegram__api_url=telegram.url)
        server = stack.spawn(stack.program, "mcp", "--http", "--port", "0")
        stack.start("worker", "deliver")
        url = f"{stack.url(server)}/mcp"
        assert httpx2.post(url, json={}).status_code == 401

        async def as_chat(scope, chat, act):
            secret = stack.client.access.create(f"{scope} {chat}", scope)[1]
            headers = {
                "authorization": f"Bearer {secret}",
                "X-Matins-Delivery-Platform": "telegram",
                "X-Matins-Delivery-Chat-Id": chat,
            }
            async with (
                httpx2.AsyncClient(headers=headers) as http,
                Client(streamable_http_client(url, http_client=http)) as client,
            ):
                return await act(client)

        job = asyncio.run(as_chat("schedule", "555", lambda client: call(client, "create_job", **JOB)))
        assert asyncio.run(as_chat("schedule", "556", lambda client: call(client, "list_jobs")))["jobs"] == []
        assert "only read" in asyncio.run(
            as_chat("read", "555", lambda client: refusal(client, "run_job", job="brief"))
        )
        assert "not a destination" in asyncio.run(
            as_chat("admin", "s1", lambda client: refusal(client, "create_job", **JOB))
        )
        stack.client.run(job["id"])
        assert str(until(lambda: telegram.requests)[0].json["chat_id"]) == "555"


def test_over_http_headers_neither_name_a_url_nor_escape_the_limits(stack, receiver):
    stack.configure(callers__max_jobs="2")
    url = f"{stack.url(stack.spawn(stack.program, 'mcp', '--http', '--port', '0'))}/mcp"
    secret = stack.client.access.create("bridge", "admin")[1]

    async def create(ask, platform, chat, **options):
        headers = {
            "authorization": f"Bearer {secret}",
            "X-Matins-Delivery-Platform": platform,
            "X-Matins-Delivery-Chat-Id": chat,
        }
        async with (
            httpx2.AsyncClient(headers=headers) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return await ask(client, "create_job", **JOB | options)

    async def story():
        for platform in ("slack", "discord"):
            assert "it is a URL" in await create(refusal, platform, receiver.url)
        assert "more often than" in await create(refusal, "telegram", "1", schedule="every 1s")
        for chat in "12":
            await create(call, "telegram", chat)
        assert "token already has 2 jobs" in await create(refusal, "telegram", "3")

    asyncio.run(story())
    assert len(stack.client.jobs()) == 2
