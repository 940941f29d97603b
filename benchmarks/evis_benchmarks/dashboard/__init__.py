"""How quickly the dashboard's queries answer after a year of searches."""
