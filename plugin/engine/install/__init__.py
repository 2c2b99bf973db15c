"""Building the engine's private environment with uv."""
