"""Reading a tool call closely, for whether it would change brake. It is no sandbox."""
