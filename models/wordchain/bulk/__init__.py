"""Fast paths for many messages at once. Each gives the result of a plain rule elsewhere."""
