"""Text for chats. It is parsed into lines, split, and only then rendered, so every part's markup is whole."""
