"""The bundled, model-written conversation."""

import json

from markovcord.cli.terminal import SAMPLE
from wordchain import Message

CHAT = [Message(row["content"], row["author"]) for row in map(json.loads, SAMPLE.read_text("utf-8").splitlines())]
TEXTS = [message.text for message in CHAT]
