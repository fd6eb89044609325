"""A local dollar-budget brake for Claude Code. The supported Python API is `brake.api`."""
