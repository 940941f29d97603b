"""Rollouts in RoboCasa365. No module here imports the simulator until a scene is built."""
