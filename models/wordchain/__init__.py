"""Word chains in SQLite that can forget. Start with `Model`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wordchain.errors import InputError, StoreError, WordchainError
from wordchain.message import Message

if TYPE_CHECKING:
    from wordchain.generate.replies import Reply
    from wordchain.model import Mix, Model, mix

__all__ = ["InputError", "Message", "Mix", "Model", "Reply", "StoreError", "WordchainError", "mix"]


def __getattr__(name: str) -> Any:
    """`Model` needs nearly the whole package, so it is imported only when it is asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("wordchain.model"), name)


def __dir__() -> list[str]:
    return __all__
