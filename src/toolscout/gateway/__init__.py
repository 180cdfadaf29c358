"""Many MCP servers behind a few small tools."""
