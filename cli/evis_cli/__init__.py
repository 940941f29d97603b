"""The evis command."""
