"""Learning from use: the recall log, labels, and a ranker tuned on them."""
