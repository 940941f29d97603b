"""One worker: its options, its checks, its loop and the process that runs its rollouts."""
