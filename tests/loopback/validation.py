"""Discord's documented limits on commands and messages. Each function yields what is wrong."""

import re
from collections import Counter
from collections.abc import Iterator

from tests.loopback.payloads import MAX_CONTENT, Json

_SLASH = 1
_SUBCOMMAND, _GROUP = 1, 2
_SELECT = 3


def faults_of_sync(commands: list[Json]) -> Iterator[str]:
    kinds = Counter(command["type"] for command in commands)
    if kinds.pop(_SLASH, 0) > 100 or any(count > 5 for count in kinds.values()):
        yield "too many commands"
    if _repeats((command["type"], command["name"]) for command in commands):
        yield "two commands have one name"
    for command in commands:
        if command["type"] == _SLASH:
            yield from _faults_of_option(command, command["name"], depth=0)
        elif not 1 <= len(command["name"]) <= 32 or command.get("description") or command.get("options"):
            yield f"{command['name']}: a menu command has a name of up to 32 characters, and nothing else"
        if _characters(command) > 8000:
            yield f"{command['name']} has over 8000 characters"


def _faults_of_option(spec: Json, path: str, depth: int) -> Iterator[str]:
    options, choices = spec.get("options") or [], spec.get("choices") or []
    required = [bool(option.get("required")) for option in options]
    nested = [option["type"] in (_SUBCOMMAND, _GROUP) for option in options]
    rules = {
        "a bad name": not re.fullmatch(r"[-\w]{1,32}", spec["name"]) or spec["name"] != spec["name"].lower(),
        "a description of 1 to 100 characters is needed": not 1 <= len(spec.get("description", "")) <= 100,
        "over 25 options or subcommands": len(options) > 25,
        "over 25 choices": len(choices) > 25,
        "a choice's name must have 1 to 100 characters": any(not 1 <= len(each["name"]) <= 100 for each in choices),
        "two options have one name": _repeats(option["name"] for option in options),
        "a required option follows an optional one": required != sorted(required, reverse=True),
        "subcommands are mixed with options": any(nested) and not all(nested),
        "subcommands are nested too deeply": any(nested) and depth > 0 and spec["type"] != _GROUP,
        "groups are nested too deeply": depth > 1 and spec["type"] == _GROUP,
    }
    yield from (f"{path}: {rule}" for rule, is_broken in rules.items() if is_broken)
    for option in options:
        yield from _faults_of_option(option, f"{path} {option['name']}", depth + 1)


def _characters(spec: Json) -> int:
    own = sum(len(str(spec.get(name, ""))) for name in ("name", "description", "value"))
    return own + sum(map(_characters, [*(spec.get("options") or []), *(spec.get("choices") or [])]))


def faults_of_message(body: Json) -> Iterator[str]:
    rows = [row["components"] for row in body.get("components") or []]
    components = [each for row in rows for each in row]
    selects = [each for each in components if each["type"] == _SELECT]
    custom_ids = [each["custom_id"] for each in components if "custom_id" in each]
    rules = {
        "the content is too long": len(body.get("content") or "") > MAX_CONTENT,
        "a message has up to 5 rows of 1 to 5 components": len(rows) > 5 or any(not 1 <= len(r) <= 5 for r in rows),
        "a label has over 80 characters": any(len(each.get("label") or "") > 80 for each in components),
        "a custom id has over 100 characters": any(len(each) > 100 for each in custom_ids),
        "two components have one custom id": _repeats(custom_ids),
        "a select has 1 to 25 options": any(not 1 <= len(each["options"]) <= 25 for each in selects),
    }
    yield from (rule for rule, is_broken in rules.items() if is_broken)


def _repeats(items) -> bool:
    return any(count > 1 for count in Counter(items).values())
