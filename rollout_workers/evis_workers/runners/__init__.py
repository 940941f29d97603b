"""What runs a rollout outside RoboCasa: a user's function, a person, or a recording."""
