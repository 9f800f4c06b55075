"""The steps from a question to an order: candidates, signals and the fitted ranker."""
