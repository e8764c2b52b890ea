"""One channel's SQLite file: its messages, and the index that makes them a chain."""
