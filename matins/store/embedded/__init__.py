"""The embedded store: a real Valkey or Redis server on a private socket, started on first need."""

from matins.store.embedded.server import EmbeddedStore

__all__ = ["EmbeddedStore"]
