"""The operator's settings, from `config.yaml`."""

import math
import os
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from platformdirs import user_data_path

from markovcord.exits import Exit, Failure

_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Config:
    data_dir: Path = field(default_factory=lambda: user_data_path("markovcord", appauthor=False))
    prefix: str = "!"
    other_prefixes: tuple[str, ...] = tuple("!?$./+-%&=;>~")
    imitation: Literal["consent", "everyone", "nobody"] = "consent"
    blocklist: tuple[str, ...] = ()
    retention_days: float | None = None
    commands_per_minute: float = 30
    chime_cooldown_seconds: float = 120
    log_level: Literal["debug", "info", "warning", "error"] = "info"


def load_config(path: Path | None = None, data_dir: Path | None = None) -> Config:
    """Each argument falls back on its environment variable, and the path then on `./config.yaml` if it exists."""
    path = path or _from_environment("MARKOVCORD_CONFIG")
    if path is None and Path("config.yaml").exists():
        path = Path("config.yaml")
    config = _read(path) if path else Config()
    data_dir = data_dir or _from_environment("MARKOVCORD_DATA_DIR") or config.data_dir
    return replace(config, data_dir=data_dir.expanduser().absolute())


def _from_environment(name: str) -> Path | None:
    return Path(value) if (value := os.environ.get(name)) else None


def _read(path: Path) -> Config:
    try:
        values = {name: _checked(name, value) for name, value in _parse(path)}
    except ValueError as error:
        raise Failure(Exit.BAD_CONFIG, f"{path}: {error}") from None
    if "data_dir" in values:
        values["data_dir"] = path.parent / values["data_dir"].expanduser()
    return Config(**values)


def _parse(path: Path) -> list[tuple[str, Any]]:
    """The settings that have a value. Scalars stay text, so that a blocked word such as "no" or "0x10" is itself."""
    import yaml

    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError("a config file may be at most 1 MB.")
        text = path.read_text("utf-8-sig")
        root, values = yaml.compose(text, yaml.BaseLoader), yaml.load(text, yaml.BaseLoader)
    except OSError as error:
        raise ValueError(f"{error.strerror}.") from None
    except UnicodeDecodeError:
        raise ValueError("this is not UTF-8 text. Save it as UTF-8.") from None
    except (yaml.YAMLError, RecursionError) as error:
        line = f"line {mark.line + 1}: " if (mark := getattr(error, "problem_mark", None)) else ""
        problem = getattr(error, "problem", "this is not YAML")
        raise ValueError(f"{line}{problem}. Indent with spaces, and put symbols in quotes.") from None
    if root is None or not values:
        return []
    if not isinstance(values, dict):
        raise ValueError("expected lines such as `imitation: consent`, with a space after the colon.")
    names = [key.value for key, _ in root.value]
    for name in names:
        if name not in (known := [setting.name for setting in fields(Config)]):
            if "token" in name.lower():
                raise ValueError("the token does not belong in a file. Set DISCORD_TOKEN instead.")
            raise ValueError(f"there is no setting `{name}`. {_suggestion(name, known)}")
        if names.count(name) > 1:
            raise ValueError(f"`{name}` is set twice. Keep one.")
    if values.get("prefix") == "":
        raise ValueError('`prefix` is empty. Put it in quotes, as in `prefix: "!"`.')
    return [(name, value) for name, value in values.items() if value not in ("", "null", "~") or name == "prefix"]


def _checked(name: str, value: Any) -> Any:
    """The value as the type that Config gives it."""
    kind, refusal = get_type_hints(Config)[name], f"`{name}` cannot be {value!r}."
    if kind == tuple[str, ...]:
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise ValueError(f"{refusal} Write a list, as in [one, two].")
        return tuple(value)
    if not isinstance(value, str):
        raise ValueError(f"{refusal} Write one value, in quotes if it has symbols.")
    if kind in (str, Path):
        return kind(value)
    if get_origin(kind) is Literal:
        if value.lower() not in get_args(kind):
            raise ValueError(f"{refusal} {_suggestion(value, list(get_args(kind)))}")
        return value.lower()
    if not 0 <= (number := _number(value)) < 1e6:
        raise ValueError(f"{refusal} Use a number from 0 to a million.")
    if name == "retention_days" and number == 0:
        raise ValueError("`retention_days: 0` would erase everything at once. To keep messages, use null.")
    return number


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _suggestion(wrong: str, choices: list[str]) -> str:
    close = get_close_matches(wrong.lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from {', '.join(choices)}."
