from wordchain.text.tokens import hash_of  # noqa: F401
