"""Fit the weights that score a draft, from model-labelled examples."""
