"""Rollouts per hour against RoboCasa's stock loop."""
