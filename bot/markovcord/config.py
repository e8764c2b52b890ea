"""The operator's settings: from `config.yaml`, the environment or keyword arguments, with the later winning."""

import logging
import os
import reprlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta
from platformdirs import user_data_path

from markovcord.exits import Exit, Failure
from wordchain.text.cleaning import COMMON_PREFIXES

if TYPE_CHECKING:
    from yaml import Node

_DEFAULT_FILE = Path("config.yaml")
_MAX_BYTES = 1 << 20
_ENVIRONMENT_PREFIX = "MARKOVCORD_"
_SECTION = "markovcord"  # In a host bot's file, our settings stand under this key.
_STANDALONE_KEYS = {"prefix", "log_level"}  # A plugin has its host's.
_COMMON_KEYS = _STANDALONE_KEYS | {"data_dir", "blocklist", "retention_days"}  # Any bot's file might have these.

# Each description is the advice that follows a wrong value.
_Prefix = Annotated[str, Meta(min_length=1, description='Write one value, in quotes, as in `prefix: "!"`.')]
_CommandName = Annotated[
    str,
    Meta(pattern=r"\A(?!markov\Z)[a-z0-9_-]{1,32}\Z", description="Use one short lower-case word other than markov."),
]
_Words = Annotated[tuple[str, ...], Meta(description="Write a list, as in [one, two].")]
_Amount = Annotated[float, Meta(ge=0, lt=1e6, description="Use a number from 0 to a million.")]
_Days = Annotated[float, Meta(gt=0, lt=1e6, description="Use a number of days above 0. To keep messages, use null.")]


@dataclass(frozen=True)
class Config:
    """`config.yaml` explains each setting."""

    data_dir: Path = field(default_factory=lambda: user_data_path("markovcord", appauthor=False))
    prefix: _Prefix = "!"
    tools_name: _CommandName = "chain"
    other_prefixes: _Words = COMMON_PREFIXES
    imitation: Literal["consent", "everyone", "nobody"] = "consent"
    blocklist: _Words = ()
    retention_days: _Days | None = None
    commands_per_minute: _Amount = 30
    chime_cooldown_seconds: _Amount = 120
    min_chime_cooldown_seconds: _Amount = 30
    log_level: Literal["debug", "info", "warning", "error"] = "info"


_TYPES = get_type_hints(Config, include_extras=True) | {"retention_days": _Days}  # None leaves any key unset.


def load_config(path: Path | None = None, data_dir: Path | None = None) -> Config:
    """The program's settings. The path falls back on MARKOVCORD_CONFIG, and then on `./config.yaml` if it exists."""
    path = path or _path_from_environment() or (_DEFAULT_FILE if _DEFAULT_FILE.exists() else None)
    return _layered(_from_file(path) if path else {}, {"data_dir": data_dir})


def load_plugin_config() -> Config:
    """The same for a plugin, where `./config.yaml` may be the host bot's own."""
    if _path_from_environment() or not _DEFAULT_FILE.exists():
        return load_config()
    return _layered(_from_file(_DEFAULT_FILE, may_be_hosts=True), {})


def make_config(**settings: object) -> Config:
    """Validated settings from keyword arguments and the environment. No file is read."""
    return _layered({}, settings)


def _layered(from_file: dict[str, Any], arguments: Mapping[str, object]) -> Config:
    with _errors_in("settings"):
        given = _validated({name: value for name, value in arguments.items() if value is not None})
    values = {name: value for name, value in (from_file | _from_environment() | given).items() if value is not None}
    if "chime_cooldown_seconds" in values:  # An operator who sets only this gap means that no server may go under it.
        values.setdefault("min_chime_cooldown_seconds", values["chime_cooldown_seconds"])
    return Config(**values)


@contextmanager
def _errors_in(source: object) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Failure(Exit.BAD_CONFIG, f"{source}: {error}") from None


# Validation


def _validated(values: Mapping[str, object], folder: Path = Path()) -> dict[str, Any]:
    """The values in their proper types. A relative data folder starts from `folder`."""
    for name in values:
        if "token" in name.lower():
            raise ValueError("the token does not belong here. Set DISCORD_TOKEN instead.")
        if name not in _TYPES:
            raise ValueError(f"there is no setting `{name}`. {_suggestion(name, _TYPES)}")
    return {name: None if value is None else _converted(name, value, folder) for name, value in values.items()}


def _converted(name: str, value: object, folder: Path) -> object:
    kind, refusal = _TYPES[name], f"`{name}` cannot be {_shown(value)}."
    if kind is Path:
        if not isinstance(value, str | os.PathLike) or "\0" in str(value):
            raise ValueError(f"{refusal} Write the path of one folder.")
        try:
            return (folder / Path(value).expanduser()).absolute()
        except RuntimeError:
            raise ValueError(f"`{name}` starts with the home folder of an unknown user. Write the full path.") from None
    if isinstance(value, str) and get_origin(kind) is Literal:
        value = value.lower()
    elif isinstance(value, str) and kind in (_Amount, _Days):
        with suppress(ValueError):
            value = float(value)
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        is_choice = get_origin(kind) is Literal
        advice = _suggestion(str(value), get_args(kind)) if is_choice else get_args(kind)[1].description
        raise ValueError(f"{refusal} {advice}") from None


def _shown(value: object) -> str:
    is_nested = value is ... or (isinstance(value, list) and ... in value)
    return "nested" if is_nested else reprlib.repr(value)


def _suggestion(wrong: str, choices: Collection[str]) -> str:
    close = get_close_matches(wrong[:50].lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from {', '.join(choices)}."


def _resembles_a_setting(name: str) -> bool:
    return bool(get_close_matches(name.lower(), _TYPES, cutoff=0.85))


# The environment


def _path_from_environment() -> Path | None:
    return Path(value) if (value := os.environ.get(f"{_ENVIRONMENT_PREFIX}CONFIG")) else None


def _from_environment() -> dict[str, Any]:
    """A mistyped name is refused. Others are left alone, since hosts add their own, such as MARKOVCORD_PORT."""
    values: dict[str, Any] = {}
    for variable, text in os.environ.items():
        name = variable.removeprefix(_ENVIRONMENT_PREFIX).lower()
        if variable.startswith(_ENVIRONMENT_PREFIX) and text and _resembles_a_setting(name):
            with _errors_in(variable):
                values |= _validated({name: _environment_value(name, text)})
    return values


def _environment_value(name: str, text: str) -> object:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":  # Docker's --env-file and cmd.exe keep quotes.
        text = text[1:-1]
    if text == "null":
        return None
    if _TYPES.get(name) != _Words:
        return text
    if text.startswith("["):
        return _plain(_parse_yaml(text))
    return [item.strip() for item in text.split(",") if item.strip()]


# The file


def _from_file(path: Path, *, may_be_hosts: bool = False) -> dict[str, Any]:
    with _errors_in(path):
        root = _parse_yaml(_read(path))
        if may_be_hosts:
            root = _our_part(root)
        return _validated(_entries(root), path.parent)


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError("a config file may be at most 1 MB.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ValueError(f"{error.strerror}.") from None
    except UnicodeDecodeError:
        raise ValueError("this is not UTF-8 text. Save it as UTF-8.") from None


def _parse_yaml(text: str) -> "Node | None":
    """The syntax tree only, so that aliases are never expanded and a blocked word such as "no" or "0x10" stays text."""
    import yaml  # It is slow to load, and most runs have no file.

    try:
        root: Node | None = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        line = f"line {mark.line + 1}: " if (mark := getattr(error, "problem_mark", None)) else ""
        problem = getattr(error, "problem", "this is not YAML")
        raise ValueError(f"{line}{problem}. Indent with spaces, and put symbols in quotes.") from None
    return root


def _our_part(root: "Node | None") -> "Node | None":
    """A file with only our settings is ours. In a host's file, only the `markovcord:` section is."""
    if root is None or not _is(root, "mapping"):
        return None
    entries = {key.value: value for key, value in root.value if _is(key, "scalar")}
    if _SECTION in entries:
        section: Node = entries[_SECTION]
        return section
    ours = set(filter(_resembles_a_setting, entries))
    if ours <= _STANDALONE_KEYS:
        return None
    if ours == entries.keys():
        return root
    advice = f"If it is for markovcord, indent it under a line `{_SECTION}:`."
    if only_ours := entries.keys() & _TYPES.keys() - _COMMON_KEYS:
        raise ValueError(f"`{min(only_ours)}` stands among another program's settings. {advice}")
    logging.getLogger("markovcord").warning(
        "%s is the host's, so its `%s` is not used. %s", _DEFAULT_FILE, min(ours - _STANDALONE_KEYS), advice
    )
    return None


def _entries(root: "Node | None") -> dict[str, object]:
    if root is None or not root.value:
        return {}
    if not _is(root, "mapping") or not all(_is(key, "scalar") for key, _ in root.value):
        raise ValueError("expected lines such as `imitation: consent`, with a space after the colon.")
    entries: dict[str, object] = {}
    for key, node in root.value:
        if key.value in entries:
            raise ValueError(f"`{key.value}` is set twice. Keep one.")
        is_null = node.value in ("", "null", "~") and key.value != "prefix"  # YAML reads a bare `!` as nothing.
        entries[key.value] = _plain(node) if key.value in _TYPES and not is_null else None
    return entries


def _plain(node: "Node | None") -> object:
    """Text, or a list of distinct texts. Anything deeper becomes `...`, which no setting accepts."""
    if node and _is(node, "scalar"):
        return node.value
    if node and _is(node, "sequence"):
        return list(dict.fromkeys(item.value if _is(item, "scalar") else ... for item in node.value))
    return ...


def _is(node: "Node", kind: Literal["scalar", "sequence", "mapping"]) -> bool:
    return getattr(node, "id", None) == kind
