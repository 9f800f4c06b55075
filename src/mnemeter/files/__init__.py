"""Read files as people save them: text in any Unicode encoding, JSON, tables and times."""
