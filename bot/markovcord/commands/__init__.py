"""The chat commands. Discord's prefix and slash forms and the terminal chat all run these."""
