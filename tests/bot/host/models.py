"""A module of the host's, with a name that the plugin must not take."""

GREETING = "pong"
