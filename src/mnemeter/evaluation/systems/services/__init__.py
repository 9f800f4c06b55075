"""An HTTP service or an MCP server as a system under test, described by a small file."""
