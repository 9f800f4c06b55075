"""Plain data: records, scopes, filters, limits, argument checks and errors."""
