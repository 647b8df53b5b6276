"""Makes a pydantic-ai agent of your own durable inside a run: `Agent(…, capabilities=[MatinsDurability()])`."""

from matins.agent.durability import MatinsDurability

__all__ = ["MatinsDurability"]
