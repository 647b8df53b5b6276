"""Agents. They run in the worker, on one event loop, and can be cancelled."""
