"""The method of the EVIS paper: ranked hypotheses from history, then recovery."""
