"""What a model's last words come to: a result, silence or a failure."""

import json
import sys

import pytest

from tests.support.http_server import Response

HOOK = "webhook:http://127.0.0.1:9/hook"


def told(world, **options):
    """The run of a new job, and what its owner is sent."""
    run, _ = world.run(prompt="Go", deliver=HOOK, **options)
    return run, world.attempts("sent")


def events(*bodies):
    text = "".join(f"event: {body.get('type', '')}\ndata: {json.dumps(body)}\n\n" for body in bodies)
    return Response(200, text, {"content-type": "text/event-stream"})


@pytest.mark.parametrize(
    "reply",
    [
        "**[SILENT]**",
        "[SILENT",
        "NO_REPLY.",
        '{"action":"NO_REPLY"}',
        '```json\n{"action": "NO_REPLY"}\n```',
        "[静默]",
        "【静默】",
        "<thinking>Nothing changed.</thinking>NO_REPLY",
        "Nothing changed.\n</think>\n\n`[SILENT]`",
        "```\nNO_REPLY\n```",
        '"No reply."',
        "NO\\_REPLY",
        "[SILENT] NO_REPLY",
        "[SILENT] all fine",
    ],
)
def test_silent(world, model_server, reply):
    model_server.reply = reply
    run, sent = told(world)
    assert (run.state, run.silent, sent) == ("ok", True, [])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("The disk is full. [SILENT]", "The disk is full."),
        ("NO_REPLY The disk is full.", "The disk is full."),
        ("**[SILENT]** The disk is full. NO REPLY", "The disk is full."),
        ("The disk is full.\n\n**NO_REPLY**", "The disk is full."),
        ("One.\n[SILENT]\nTwo.", "One.\nTwo."),
        *((f"<{tag}>Hm.</{tag}>\nFull.", "Full.") for tag in ("think", "thinking", "reasoning", "thought")),
        ("<think>Hm.</think><THOUGHT>So.</THOUGHT>Full.", "Full."),
        ("Let me see.\n</think>\n\nFull.", "Full."),
        ("let me see</thinking>Full.", "Full."),
        ("<think>Say [SILENT]?\n[SILENT]\n</think>Full.", "Full."),
        *(
            (text, text)
            for text in [
                "Wrap drafts in <think> and </think> to hide them",
                "<think> and </think> hide a draft.",
                "A draft ends at </think> or at the end.",
                "It ends with `</think>`.\nThat is all.",
                "Start with <thinking>, always.",
                "Host 3 is down. Ping:\nno reply",
                "Host 3: NO REPLY",
                '{"host3": "no reply"}',
                '{"action": "NO_REPLY", "but": "the disk is full"}',
                "A mail came from no_reply@example.org",
                "Silent night",
                "host2: up\nhost3: NO_REPLY\nhost4: up",
                "Host 3 is down. Ping:\n[no reply]",
                "NO_REPLY is set as the sender",
                "[SILENT MODE] is on",
                "The template lacks **</think>** so mend it.",
                "It has a stray </think>\nStrip it.",
                "Found 3 leaks. </think> appears in each.",
                "模型用</think>结束推理。",
                "The log says [FAILED] twice.",
                "It wrote [CRON_FAILURE]",
                "Qwen calls a tool with <tool_call>{}</tool_call> in its reply.",
                'For example:\n```\n<tool_call>{"name": "x"}</tool_call>\n```',
                '{"name": "Ada", "arguments": 3}',
            ]
        ),
    ],
)
def test_delivered(world, model_server, reply, shown, stream):
    world.configure(agent=model_server.settings(stream=stream))
    model_server.reply = reply
    run, sent = told(world)
    assert (run.state, sent) == ("ok", [shown])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("[CRON_FAILURE] The inbox is locked.", "Its agent says: The inbox is locked."),
        ("<think>Hm.</think>\n**[FAILED]**: The inbox is locked.\nI tried twice.", "I tried twice."),
        ("[FAILED]", "gave no reason"),
        ("<thinking>First I will", "reasoning never ended"),
        ("<think>First I will", "reasoning never ended"),
        ("<think>Done.</think>", "empty"),
        ('<tool_call>{"name": "read_file", "arguments": {}}</tool_call>', "tool call as text"),
        ('Let me look.\n<tool_call>\n{"name": "x"}', "tool call as text"),
        ('<tool_call>{"name": "x"}</tool_call>\nI will report back.', "tool call as text"),
        ('Checking now <tool_call>{"name": "x"}</tool_call>', "tool call as text"),
        ('<tool_call>{"name": "x", "argu', "tool call as text"),
        ('[TOOL_CALLS][{"name": "x", "arguments": {}}]', "tool call as text"),
        ("<function=look><parameter=path>a</parameter></function>", "tool call as text"),
        ('```json\n{"name": "read_file", "parameters": {"path": "a"}}\n```', "tool call as text"),
    ],
)
def test_failed(world, model_server, reply, cause):
    model_server.reply = reply
    run, [notice] = told(world, toolsets=["files"])
    assert run.state == "error"
    assert cause in notice
    assert "First I will" not in notice


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reason", "cause"), [("length", "cut off"), ("content_filter", "filter"), ("error", "broken off")]
)
def test_a_reply_that_the_model_did_not_end_fails_with_its_text(world, model_server, reason, cause, stream):
    world.configure(agent=model_server.settings(stream=stream))
    model_server.reply, model_server.finish_reason = "The three points are: one,", reason
    run, [notice] = told(world)
    assert (run.state, run.output_tokens) == ("error", 5)
    assert cause in notice
    assert "The three points are: one," in notice


def test_a_stream_that_just_stops_fails_with_its_text(world, model_server):
    world.configure(agent=model_server.settings(stream=True))
    model_server.reply, model_server.finish_reason = "The three points", None
    run, [notice] = told(world)
    assert "just stopped" in run.error
    assert "The three points" in notice


def test_a_whole_reply_needs_no_finish_reason(world, model_server):
    model_server.finish_reason = None
    assert told(world)[1] == ["All quiet."]


@pytest.fixture
def provider(world, model_server, monkeypatch):
    def use(name, **settings):
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", model_server.url)
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"key-for-{model_server.url}")
        world.configure(agent={"model": f"{name}:large", **settings})

    return use


@pytest.mark.parametrize(
    ("name", "reason", "cause"),
    [
        ("anthropic", "max_tokens", "cut off"),
        ("anthropic", "refusal", "refused"),
        ("openai", "length", "cut off"),
    ],
)
def test_the_providers_own_ways_to_say_so(world, model_server, provider, name, reason, cause):
    provider(name)
    model_server.finish_reason = reason
    run, [notice] = told(world)
    assert cause in run.error
    assert "All quiet." in notice


def test_anthropics_stream_that_just_stops(world, model_server, provider):
    provider("anthropic", stream=True)
    message = {"id": "m", "type": "message", "role": "assistant", "model": "large", "content": []}
    model_server.script = [
        events(
            {
                "type": "message_start",
                "message": message | {"usage": {"input_tokens": 9, "output_tokens": 1}},
            },
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Half of"}},
        )
    ]
    run, [notice] = told(world)
    assert (run.state, "Half of" in notice) == ("error", True)


def test_the_agent_is_told_of_both_markers(world, model_server):
    told(world)
    assert "[SILENT]" in model_server.told
    assert "[FAILED]" in model_server.told


def test_with_no_silence_the_marker_is_not_offered_and_is_a_failure(world, model_server):
    model_server.reply = "**NO_REPLY**"
    run, _ = told(world, silence=False)
    assert "SILENT" not in model_server.told
    assert (run.state, "--no-silence" in run.error) == ("error", True)


@pytest.mark.parametrize(
    ("reply", "state", "sent"),
    [
        ("**[SILENT]**", "ok", 0),
        ("[FAILED] no", "error", 1),
        ("<thought>Hm</thought>Full. NO_REPLY", "ok", 1),
    ],
)
def test_a_command_line_agent_is_read_in_the_same_way(world, reply, state, sent):
    run, bodies = told(world, agent_command=f"{sys.executable} -c 'print(\"{reply}\")'")
    assert (run.state, len(bodies)) == (state, sent)
    assert "Hm" not in "".join(bodies)


def test_a_server_that_counts_no_tokens_has_no_known_cost(world, model_server):
    world.configure(agent=model_server.settings(prices={"openai:small": [1, 2]}))
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Hi"}}
    body = {"id": "r", "object": "chat.completion", "created": 1, "model": "small", "choices": [choice]}
    model_server.script = [Response(200, body)]
    assert told(world)[0].cost is None
    assert told(world)[0].cost == 0.00002
