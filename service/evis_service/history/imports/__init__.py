"""Import history from files. `importing` takes the steps in order."""
