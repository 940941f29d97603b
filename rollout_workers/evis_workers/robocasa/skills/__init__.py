"""State-based skills: what each one senses, its scripted expert, and how a task names it."""
