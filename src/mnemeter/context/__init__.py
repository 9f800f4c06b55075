"""What goes into a prompt, and what is learned from a conversation."""
