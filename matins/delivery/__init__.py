"""Delivery: tries the oldest entry of a lane, and records what the platform said."""
