from pathlib import Path

SOUND, NEARLY, BROKEN = "S", "N", "B"


def write_list(path: Path, texts: list[str]) -> None:
    path.write_text("".join(f"{number}\t{text}\n" for number, text in enumerate(texts)), "utf-8")


def read_labels(path: Path) -> dict[int, str]:
    import re

    return {int(number): label for number, label in re.findall(r"(\d+)\s*([A-Z=])", path.read_text())}
