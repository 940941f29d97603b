"""Import history from files, and export it to them."""
