"""Camera policies for RoboCasa: behind their makers' servers, or as a Python function."""
