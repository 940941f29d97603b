"""What this package raises."""


class SkillError(Exception):
    """Base of every error whose message is written for the user."""


class BadDemonstrations(SkillError):
    """Demonstrations, their transition points or their identity functions cannot be used."""


class BadChain(SkillError):
    """A chain file is damaged, too large, or from a later release."""


class BadState(SkillError):
    """A state does not have the form that the chain was trained on."""
