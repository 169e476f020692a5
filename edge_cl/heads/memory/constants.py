"""The tuned numbers of the default head. Changing one changes its behaviour, and so `registry.VERSION`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """A distance is 1 − cosine. The defaults are for embeddings of every kind."""

    # Slots
    duplicate: float = 0.008  # A lesson this near a slot of its label repeats it, and is left out together with it.
    max_count: int = 64  # No slot counts for more lessons, so that an old one can still move.
    merged_share: float = 1 / 8  # Of a full pool's slots beyond one a label, in one round.
    held_out: float = 3 / 16  # The share of a full pool that is kept for the newest lessons, unmerged.
    rarity: float = 50.0  # How dear it is to average another label into a slot that holds all of its own.

    # Refitting
    growth: float = 0.2  # The labels' mean relative growth between refits,
    max_interval: int = 1000  # or this many lessons.
    fitted_slots: int = 1024  # At most this many slots shape a fit,
    validated_slots: int = 128  # and this many weigh the views, and are left out in turn to calibrate it.
    few: float = 5.0  # What this many lessons say is half believed.

    # Views
    steps: int = 15  # Of the ascent of the marginal likelihood.
    smoothing: float = 0.5  # How far a cell that says little keeps the weight of the others.
    noise_floor: float = 0.02  # As a share of the targets' variance.
    folds: int = 4
    grid_weight: float = 16.0  # Logits for one unit of the Gaussian process's mean.

    # Metric
    shrinkage: float = 1.2  # Added to the scatter's eigenvalues, whose mean is 1,
    shrinkage_halving: float = 3000  # and half of it once the scatter holds this many merges.
    locality: float = 3.0  # A slot is compared with its label's others by weights of distance to minus this power.
    purity: float = 4.0  # Its difference counts by this power of how near its label is, against the nearest of all.
    scatter_horizon: int = 4000  # How many merges the scatter remembers.
    centring: float = 1.0  # The share of the mean input that is subtracted.

    # Scores
    neighbours: int = 32
    mean_weight: float = 14.0
    vote_weight: float = 1.7
    vote_power: float = 8.0
    vote_floor: float = 0.02
    layer_step: float = 1.0
    protection_bonus: float = 7.0  # In logits, over a rival that was taught wholly since the protection began.

    # Decay
    gate_slope: float = 8.0  # The fall of the gate's logit from a lesson's usual nearest slot to an unrelated one.
    change_odds: float = 10.0  # The gate takes a change to be this much likelier than it has been; θ corrects that.
    settled_mass: float = 1.5  # A surprise counts half if its label has this many lessons,
    slip_mass: float = 8.0  # or this many, if there has been no other for long.
    same_sample: float = 0.02  # As a share of the usual distance between lessons: a lesson replaces such a slot,
    near_duplicate: float = 0.15  # and one this near outweighs all other evidence.

    # Calibration
    temperature: float = 2.0  # The prior's median,
    temperature_spread: float = 0.5  # and the deviation of its logarithm.
    least_confidence: float = 0.73

    # Familiarity
    margin: float = 1.35  # How many deviations beyond the lessons' mean distance a stranger begins.
    least_radius: float = 0.08
    first_radius: float = 0.6  # While too few lessons say how much samples vary.
    oddest: int = 2  # A picture is as unusual as this many of its oddest cells.
    light: float = 2.0  # How much of a change in the mean cell is forgiven, where the cells alone tell the labels.
    fits_means: bool = True  # Whether the distance to the nearest label mean counts too.
    topics: bool = True  # Whether to unlearn the samples' whole cluster.


EMBEDDINGS = Constants()

# Equal rows are no repeats and may well differ in label, and in a log the nearest rows are merely the latest.
# Rows that follow one another are alike, so it takes more of them to show how a label varies.
ROWS = Constants(
    duplicate=0.0,
    few=10.0,
    shrinkage=2.0,
    locality=0.0,
    purity=0.0,
    scatter_horizon=0,
    centring=0.0,
    layer_step=0.6,
    same_sample=0.0,
    near_duplicate=0.0,
    margin=2.5,
    fits_means=False,
    topics=False,
)
