"""Chat models, and the OpenAI-compatible endpoint that they and hosted encoders are reached through."""
