"""Everything the product does, for Discord, the terminal chat and the command line alike."""
