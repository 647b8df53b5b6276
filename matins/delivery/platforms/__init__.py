"""Adapters: one module a platform, with its addresses, its limits and `send`."""
