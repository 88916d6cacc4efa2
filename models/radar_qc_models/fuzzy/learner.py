"""Recursive least squares for a network's coefficients, in information form."""

import msgspec
import numpy as np

from radar_qc_models.fuzzy import kernels
from radar_qc_models.fuzzy.kernels import Floats
from radar_qc_models.fuzzy.network import Network

# The entries of all a learner's information matrices: 128 MB, or one regression of 4,000 unknowns.
MAX_ENTRIES = 16_000_000
_DOUBLE = np.dtype(np.float64)


class Learner(msgspec.Struct, frozen=True, eq=False):
    """A prior, what samples have added to it, and the network that fits both best.

    There is a regression for each rule, weighted by its membership (WLSE), or a joint one for all rules (LSE).
    Forgetting fades the samples and never the prior, so a rule that gets no data returns to the prior, where the
    covariance form of the recursion would overflow.
    """

    network: Network
    prior_coefficients: Floats  # (regressions, unknowns)
    prior_information: Floats  # (regressions, unknowns, unknowns)
    sample_information: Floats  # the faded sum of weight x x'
    sample_moments: Floats  # the faded sum of weight x target

    def __post_init__(self) -> None:
        rules, terms = self.network.coefficients.shape
        shape = self.prior_information.shape
        if shape not in ((rules, terms, terms), (1, rules * terms, rules * terms)):
            raise ValueError(f"information of shape {shape} does not fit {rules} rules of {terms} terms")
        vectors = {self.prior_coefficients.shape, self.sample_moments.shape}
        if self.sample_information.shape != shape or vectors != {shape[:2]}:
            raise ValueError("the learner's arrays differ in shape")

    @classmethod
    def start(cls, network: Network, ridge: float = 1e-3, *, joint: bool = False) -> "Learner":
        """Learn from nothing: the prior is zero, and `ridge` is the penalty on each squared coefficient."""
        if not 0 < ridge < np.inf:
            raise ValueError(f"the ridge must be positive, not {ridge}")
        regressions = 1 if joint else len(network.coefficients)
        unknowns = network.coefficients.size // regressions
        if regressions * unknowns**2 > MAX_ENTRIES:
            raise ValueError(
                f"{regressions} regression(s) of {unknowns} unknowns pass the limit of {MAX_ENTRIES:,} matrix entries; "
                "use fewer rules or features, or a simpler consequent"
            )
        blank = network.with_coefficients(np.zeros(network.coefficients.shape))
        return cls.from_prior(blank, np.tile(ridge * np.eye(unknowns), (regressions, 1, 1)))

    @classmethod
    def from_prior(cls, network: Network, information: Floats) -> "Learner":
        """Go on from a trained network, trusting it as far as `information`: another learner's, scaled down."""
        information = np.asarray(information, np.float64)
        coefficients = network.coefficients.astype(np.float64).reshape(len(information), -1)
        return cls(network, coefficients, information, np.zeros(information.shape), np.zeros(coefficients.shape))

    @property
    def information(self) -> Floats:
        """The inverse of the textbook recursion's covariance."""
        return self.prior_information + self.sample_information

    def update(
        self, samples: Floats, targets: Floats, weights: Floats | None = None, forgetting: float = 1.0
    ) -> "Learner":
        """The learner after these (features, samples). All earlier samples are first faded, once, by `forgetting`."""
        if not 0 <= forgetting <= 1:
            raise ValueError(f"forgetting must be from 0 to 1, not {forgetting}")
        information, moments = self._sums(self.network.checked(samples), targets, weights)
        information += forgetting * self.sample_information
        moments += forgetting * self.sample_moments
        # Solving for the step away from the prior leaves the prior wherever the samples say nothing.
        steps = moments - np.einsum("rij,rj->ri", information, self.prior_coefficients)
        for matrix, step in zip(information + self.prior_information, steps, strict=True):
            kernels.solve_in_place(matrix, step)
        coefficients = (self.prior_coefficients + steps).reshape(self.network.coefficients.shape)
        network = self.network.with_coefficients(coefficients)
        return Learner(network, self.prior_coefficients, self.prior_information, information, moments)

    def _sums(self, samples: Floats, targets: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        count = samples.shape[1]
        targets = np.ascontiguousarray(targets, np.float64)
        weights = np.ones(count) if weights is None else np.ascontiguousarray(weights, np.float64)
        if targets.shape != (count,) or weights.shape != (count,):
            raise ValueError(f"{count} samples came with targets of shape {targets.shape} and weights {weights.shape}")
        if (weights < 0).any():
            raise ValueError("a sample's weight is negative")
        regressions, unknowns = self.sample_moments.shape
        design, weighted = kernels.new_blocks(_DOUBLE, unknowns + 1, kernels.TILE)
        sums = np.zeros((regressions, len(design), len(design)))
        layout, terms = self.network.layout(_DOUBLE), self.network.coefficients.shape[1]
        kernels.accumulate(layout, terms, samples, targets, weights, design, weighted, sums)
        if not np.isfinite(sums).all():
            raise ValueError("a sample, target or weight is not finite")
        lower = sums[:, :unknowns, :unknowns]
        return np.where(np.tri(unknowns, dtype=bool), lower, lower.mT), sums[:, unknowns, :unknowns].copy()
