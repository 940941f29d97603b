"""What `evis-bayes` does not learn from history. `evis bench search --part settings` tests each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The fixed settings, and switches for the parts of the model that have to earn their place.

    Attributes:
        exploring_odds: The prior odds that history is no guide to the target.
        patchiness: How unlike its neighbours a single pose is, as a share of the surface's scale.
            Single rollouts cannot tell this from chance.
        edge_penalty: With no history, the latent value that a pose loses at the ends of all ranges.
        sobol_bonus: With no history, the latent value that the next Sobol point gains.
        mirror: Whether a reflection of the surface may be like it.
        retrieval: Whether features may pick the contexts to learn from.
        stages: Whether a sequence's stages have models of their own.
    """

    exploring_odds: float = 0.03
    patchiness: float = 0.8
    edge_penalty: float = 3.0
    sobol_bonus: float = 0.3
    mirror: bool = True
    retrieval: bool = True
    stages: bool = True


SETTINGS = Settings()
