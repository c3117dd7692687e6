"""Substitutes for the model on messages that consist entirely of a small closed vocabulary."""
