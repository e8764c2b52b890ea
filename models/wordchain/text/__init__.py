"""The rules of text: what a token is, what is never stored, and what is blocked."""
