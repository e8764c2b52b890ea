"""Second-order word chains in SQLite that can forget. Start with `Model`."""

from wordchain.errors import InputError, StoreError, WordchainError
from wordchain.message import Message
from wordchain.model import Model

__all__ = ["InputError", "Message", "Model", "StoreError", "WordchainError"]
