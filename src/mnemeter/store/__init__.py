"""Every line of SQL: SQLite and PostgreSQL behind one protocol, sharing their queries."""
