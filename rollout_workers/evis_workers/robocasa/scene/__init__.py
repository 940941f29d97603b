"""A context's kitchen: building it, restoring it and filming it."""
