"""Stored rollouts: adding, reading, importing and exporting them."""
