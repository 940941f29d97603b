"""evis bench service: the service beside Optuna, and under load."""
