"""Count tables: markovify's models and our export, which is a zip of them."""
