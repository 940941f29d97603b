"""Each method's settings, chosen on demonstrations, seeds and episodes that are not reported."""

from dataclasses import replace

from evis_skills import Environment, Settings

# Shared by the four rows of the ablation, so that they differ in nothing else.
CHAINS = {
    "fetch": Settings(),
    "multifetch": Settings(min_scale=0.1, weight_decay=0.1, padding_noise=0.02),
    "kitchen": Settings(padding_noise=0.3),
}
# Under the plain likelihood a flat policy writes off the few steps at which the expert changes
# its aim as noise, and finished no long task. It is wider too, since it has all the work to do.
FLAT = replace(Settings().faithful(), variance_weight=1.0, hidden=(256, 256))


def tuned_settings(method: str, environment: Environment) -> Settings:
    if method == "bc":
        return FLAT
    if method == "tasc_plus":
        # What `evis skills train` uses when given no options.
        return getattr(environment, "settings", Settings())
    return CHAINS[environment.name].faithful()
