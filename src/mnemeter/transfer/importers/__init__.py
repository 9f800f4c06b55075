"""Import what people already have: tables, JSON, chats, Markdown, text and Mem0's output."""
