"""Questions beyond recall: drift with use, task outcome, and evidence delivered."""
