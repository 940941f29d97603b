"""Read logs of rollouts, for imports and for replay. `reading` takes the steps in order."""
