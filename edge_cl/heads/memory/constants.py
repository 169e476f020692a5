"""The tuned numbers of the default head. Changing one changes its behaviour, and so `registry.VERSION`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """A distance is 1 − cosine. The defaults serve pictures, sounds, text and plain vectors alike."""

    # Beliefs about lessons
    slips: float = 0.02  # The share that is taken to be mislabelled. No label is ever less likely.
    few: float = 5.0  # What this many lessons say is half believed.
    recent: float = 50.0  # Running means are of about this many.
    horizon: int = 1000  # The most lessons between refits, and the most slots that shape one.
    growth: float = 0.2  # The labels' mean relative growth between refits.

    # Slots
    duplicate: float = 0.008  # A lesson this near a slot of its label repeats it, and is left out together with it.
    max_count: int = 64  # No slot counts for more lessons, so that an old one can still move.
    merged_share: float = 1 / 8  # Of a full pool's slots beyond one a label, in one round.
    held_out: float = 3 / 16  # The share of a full pool that is kept for the newest lessons, unmerged.
    validated: int = 128  # This many weigh the views, and are left out in turn to calibrate a fit.

    # Relevance
    steps: int = 15  # Of the ascent of the marginal likelihood.
    noise_floor: float = 0.02  # As a share of the targets' variance.
    folds: int = 4

    # Metric
    block: int = 512  # A vector is whitened in blocks this wide, so that its cost grows only linearly beyond.
    shrinkage: float = 1.2  # Added to the scatter's eigenvalues, whose mean is 1. A full scatter halves it.
    locality: float = 4.0  # A slot is compared with its label's others by weights of distance to minus this power.
    scatter_horizon: int = 3000  # How many merges the scatter remembers.

    # Scores, in logits
    neighbours: int = 32
    mean_weight: float = 14.0  # For one unit of a mean: a label's, or the Gaussian process's.
    vote_weight: float = 1.7
    vote_power: float = 8.0
    layer_step: float = 1.0
    protection_bonus: float = 7.0  # Over a rival that was taught wholly since the protection began.
    protected_spreads: float = 3.0  # A protected label reaches this many times its spread beyond its slots.

    # Decay
    gate_slope: float = 8.0  # The fall of the gate's logit from a lesson's usual nearest slot to an unrelated one.
    change_odds: float = 10.0  # The gate takes a change to be this much likelier than it has been; θ corrects that.
    settled_mass: float = 1.5  # A surprise counts half if its label has this many lessons,
    slip_mass: float = 8.0  # or this many, if there has been no other for long.
    same_sample: float = 0.02  # As a share of the usual distance between lessons: a lesson replaces such a slot,
    near_duplicate: float = 0.15  # and one this near outweighs all other evidence.

    # Confidence
    temperature: float = 2.0  # The prior's median,
    temperature_spread: float = 0.5  # and the deviation of its logarithm.
    least_confidence: float = 0.73

    # Familiarity
    margin: float = 1.25  # How many deviations beyond the lessons' mean distance a stranger begins.
    least_radius: float = 0.08
    first_radius: float = 0.6  # While too few lessons say how much samples vary.
    unrelated: float = 0.65  # Most pictures with nothing in common lie farther apart, and hardly any of one kind.
    oddest: int = 2  # A picture is as unusual as this many of its oddest cells.
    light: float = 3.0  # How much a change of the mean cell widens the radius of a state of a scene.

    # Unlearning
    kinship: float = 0.5  # A slot is of the samples' topic if it is this much as like their mean as they are.
    unlearned_odds: float = 3.0  # The pressure eases once the label's log-odds are this far under 0.

    # Rows
    rows: bool = False  # Rows are centred by their scaling, and have no topics or meaningful label means.
    clip: float = 6.0  # No value counts as more standard deviations than this.


EMBEDDINGS = Constants()

# Equal rows are no repeats and may well differ in label, and in a log the nearest rows are merely the latest.
# Rows that follow one another are alike, so it takes more of them, and a wider margin, to show how a label varies.
ROWS = Constants(
    rows=True, duplicate=0.0, same_sample=0.0, near_duplicate=0.0, locality=0.0, scatter_horizon=0, few=15.0, margin=2.5
)
