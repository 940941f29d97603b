"""The robot in MuJoCo, and the ways in which a step is made cheaper."""
