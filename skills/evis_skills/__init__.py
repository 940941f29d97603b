"""TASC: train skills from demonstrations and chain them."""
