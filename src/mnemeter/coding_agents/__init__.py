"""Memory for coding agents: registering with a client, and answering its hooks."""
