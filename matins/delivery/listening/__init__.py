"""Takes answers and replies from chats."""
