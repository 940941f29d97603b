"""Workers: lease rollouts, run them and report."""
