"""The EVIS client and its wire models."""
