"""A short blocklist of English slurs. It leaves out swearing, and any word that also has an everyday meaning."""

SLURS = (
    "beaner",
    "ching chong",
    "darkie",
    "faggot",
    "golliwog",
    "gook",
    "jigaboo",
    "jungle bunny",
    "kike",
    "nigga",
    "niggah",
    "nigger",
    "paki",
    "porch monkey",
    "raghead",
    "sandnigger",
    "shemale",
    "towelhead",
    "wetback",
    "zipperhead",
)
