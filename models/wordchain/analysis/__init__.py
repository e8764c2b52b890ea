"""What the chain can tell: counts and probabilities, the likeliest author, and what to draw."""
