"""The TASC paper's experiments, on gymnasium-robotics."""
