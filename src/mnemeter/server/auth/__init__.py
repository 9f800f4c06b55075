"""Who may call: keys, what each reaches, rates, and what is refused before any route."""
