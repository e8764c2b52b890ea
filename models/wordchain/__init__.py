"""Word chains in SQLite that can forget. Start with `Model`."""

from wordchain.errors import InputError, StoreError, WordchainError
from wordchain.generate.replies import Reply
from wordchain.message import Message
from wordchain.model import Mix, Model, mix

__all__ = ["InputError", "Message", "Mix", "Model", "Reply", "StoreError", "WordchainError", "mix"]
