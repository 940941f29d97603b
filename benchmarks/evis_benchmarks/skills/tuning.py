"""Each method's settings."""

from evis_skills import Environment, Settings


def tuned_settings(method: str, environment: Environment) -> Settings:
    settings: Settings = getattr(environment, "settings", Settings())
    return settings if method == "tasc_plus" else settings.faithful()
