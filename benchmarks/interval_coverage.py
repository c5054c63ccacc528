"""How often the 95% intervals hold the true value, on simulated seeds."""

from collections.abc import Callable

import numpy as np

from tlenvs import metrics
from tlenvs.metrics.statistics import resampled_iqm

STUDIES = 1000
rng = np.random.default_rng(2027)
SHAPES: dict[str, Callable[[int], np.ndarray]] = {
    "normal": lambda n: rng.normal(size=n),
    "skewed (log-normal)": lambda n: -rng.lognormal(size=n),
    "heavy tails (t, 3 degrees)": lambda n: rng.standard_t(3, size=n),
    "30% of seeds fail": lambda n: rng.normal(scale=0.5, size=n) + 5 * (rng.random(n) < 0.7),
}


def coverage(draw: Callable[[int], np.ndarray], seeds: int) -> np.ndarray:
    truth = metrics.iqm(draw(1_000_000))

    def gain_covered(transfer: np.ndarray, scratch: np.ndarray, true_gain: float) -> bool:
        arms = (metrics.Curves([0, 1], np.c_[values, values]) for values in (transfer, scratch))
        gain = metrics.compare(*arms)["asymptotic"].gain
        return gain.low <= true_gain <= gain.high

    hits = []
    for _ in range(STUDIES):
        ours, theirs = draw(seeds), draw(seeds)
        plain = np.quantile(resampled_iqm(ours), [0.025, 0.975])
        arm = metrics.estimate(ours)
        hits.append(
            [
                plain[0] <= truth <= plain[1],
                arm.low <= truth <= arm.high,
                gain_covered(ours, theirs, 0),
                gain_covered(ours, theirs / 10, 0.9 * truth),
            ]
        )
    return np.mean(hits, axis=0)


if __name__ == "__main__":
    print("| Seeds | Returns | One arm, plain | One arm | Gain | Gain, spreads 10 to 1 |")
    print("|---|---|---|---|---|---|")
    for seeds in (5, 10):
        for shape, draw in SHAPES.items():
            shares = " | ".join(f"{share:.0%}" for share in coverage(draw, seeds))
            print(f"| {seeds} | {shape} | {shares} |", flush=True)
