"""Making sentences: plain walks, and replies that are new, on topic and readable."""
