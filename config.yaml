# markovcord's settings, all at their defaults. Remove the "#" from a line to change it.
# The token does not belong here: put it in the DISCORD_TOKEN environment variable.
# MARKOVCORD_<KEY> in the environment wins over this file, as in MARKOVCORD_BLOCKLIST="one, two words".

# Where learned text is kept. A relative path starts from this file's folder.
# The default is your user data folder, which `markovcord doctor` shows.
# data_dir: data

# What commands start with, unless a server chooses its own. A plugin uses its host's prefix instead.
# prefix: "!"

# The name of the command that holds the tools, as in `!chain help` and `/chain help`.
# tools_name: chain

# A message that starts with one of these and then a word is some bot's command, and is not learned.
# other_prefixes: ["!", "?", "$", ".", "/", "+", "-", "%", "&", "=", ";", ">", "~"]

# Who may imitate a member, and see them in `!chain who`. Members may always imitate themselves.
#   consent: anyone, once that member has said `!chain mimic on`
#   everyone: anyone, unless that member has said `!chain mimic off`
#   nobody: nobody else
# imitation: consent

# Words and phrases that are never learned or said, in any server.
# blocklist: []

# Erase messages once they are this many days old. With null, they are kept.
# retention_days: null

# A member may use ten commands at once, and then this many a minute. With 0, there is no limit.
# commands_per_minute: 30

# The least time between two unasked replies in a channel, where `!chain chime` allows them.
# chime_cooldown_seconds: 120

# A server may choose another gap, as in `!chain chime 5 every 45s`, but none under this.
# If you set only chime_cooldown_seconds, this is the same.
# min_chime_cooldown_seconds: 30

# debug, info, warning or error. No level logs the text of a message.
# log_level: info
