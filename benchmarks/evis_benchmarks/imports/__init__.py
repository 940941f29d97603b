"""Time a large import and export, with their memory and the wait that they cause."""
