from tests.support.http_server import LoopbackServer, Response


class ModelServer(LoopbackServer):
    """Speaks OpenAI's Chat Completions and Responses, and Anthropic's Messages."""

    reply = "All quiet."

    def answer(self, request):
        model = request.json["model"]
        if request.path.endswith("/chat/completions"):
            choice = {
                "index": 0,
                "finish_reason": "stop",
                "message": {"role": "assistant", "content": self.reply},
            }
            usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
            body = {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}
        elif request.path.endswith("/responses"):
            text = {"type": "output_text", "text": self.reply, "annotations": []}
            message = {
                "type": "message",
                "id": "m1",
                "role": "assistant",
                "status": "completed",
                "content": [text],
            }
            body = {"object": "response", "created_at": 1, "status": "completed", "output": [message]}
        else:
            body = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": self.reply}]}
            body |= {"stop_reason": "end_turn", "usage": {"input_tokens": 10, "output_tokens": 5}}
        return Response(200, {"id": "reply-1", "model": model, **body})
