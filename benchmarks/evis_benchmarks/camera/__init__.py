"""Measurements of the shipped camera policy."""
