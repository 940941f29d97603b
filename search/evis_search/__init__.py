"""Search methods: pure functions from history and trials to the next step."""
