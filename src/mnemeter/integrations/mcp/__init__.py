"""Memory as Model Context Protocol tools."""
