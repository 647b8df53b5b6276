"""A plug-in that ends each send in the way that its chat's name says."""

from matins import plugins


class Probe:
    def check(self, chat_id):
        if chat_id == "invalid":
            raise ValueError("no such chat")

    def send(self, chat_id, content, metadata):
        if chat_id == "WaitError":
            raise plugins.WaitError("later", 5)
        if chat_id.endswith("Error"):
            raise getattr(plugins, chat_id)("it failed")
        return chat_id != "False" and f"sent to {chat_id} in {metadata.get('thread_id')}"
