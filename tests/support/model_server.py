import json

from tests.support.http_server import LoopbackServer, Response


class ModelServer(LoopbackServer):
    """Speaks OpenAI's Chat Completions and Responses, and Anthropic's Messages.

    Over Chat Completions it first makes the tool calls in `calls`, one a turn, each a name and its arguments.
    """

    reply = "All quiet."
    finish_reason = "stop"
    prompt_tokens = 10

    def __init__(self):
        super().__init__()
        self.calls = []

    def settings(self, **more):
        return {"model": "openai:small", "base_url": f"{self.url}/v1", "api_key": "sk-swordfish", **more}

    @property
    def told(self):
        """All the text of the latest request."""
        return "\n".join(message["content"] or "" for message in self.requests[-1].json["messages"])

    @property
    def tool_results(self):
        return [
            message["content"] for message in self.requests[-1].json["messages"] if message["role"] == "tool"
        ]

    @property
    def tools(self):
        return {tool["function"]["name"] for tool in self.requests[-1].json.get("tools", [])}

    def answer(self, request):
        body = {"id": "reply-1", "model": request.json["model"]}
        if request.path.endswith("/chat/completions"):
            return self._chat(body, request.json.get("stream"))
        if request.path.endswith("/responses"):
            text = {"type": "output_text", "text": self.reply, "annotations": []}
            message = {
                "type": "message",
                "id": "m1",
                "role": "assistant",
                "status": "completed",
                "content": [text],
            }
            body |= {"object": "response", "created_at": 1, "status": "completed", "output": [message]}
            if self.finish_reason == "length":
                body |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        else:
            body |= {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "text", "text": self.reply}],
            }
            reason = "end_turn" if self.finish_reason == "stop" else self.finish_reason
            body |= {"stop_reason": reason, "usage": {"input_tokens": 10, "output_tokens": 5}}
        return Response(200, body)

    def _chat(self, body, stream):
        message, reason = {"role": "assistant", "content": self.reply}, self.finish_reason
        if self.calls:
            name, arguments = self.calls.pop(0)
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"id": f"call-{len(self.requests)}", "type": "function", "function": function}
            message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
        choice = {"index": 0, "finish_reason": reason, "delta" if stream else "message": message}
        usage = {
            "prompt_tokens": self.prompt_tokens,
            "completion_tokens": 5,
            "total_tokens": self.prompt_tokens + 5,
        }
        body |= {
            "object": "chat.completion" + ".chunk" * bool(stream),
            "created": 1,
            "choices": [choice],
            "usage": usage,
        }
        if stream:
            return Response(
                200, f"data: {json.dumps(body)}\n\ndata: [DONE]\n\n", {"content-type": "text/event-stream"}
            )
        return Response(200, body)
