"""The measurements behind evis bench."""
