"""What lasts and what has changed: the sentences that state something, the profile, and replacement."""
