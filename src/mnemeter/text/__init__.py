"""Plain functions over text: passages, terms, dates and credentials."""
