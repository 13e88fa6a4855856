"""The compiled inner loops of the robust method. Each is tested against its plain twin."""

import numpy as np

from labkit.geometry import Floats
from labkit.kernels import kernel


@kernel
def forward(
    mismatch: Floats, step: int, prior: Floats, switch: float, slip: float, band_shows: np.float32
) -> Floats:
    """The twin of `OcclusionChain.sector_ratios` and `.forward`, for many places: their gains."""
    places, bands, sectors, columns = mismatch.shape
    gains = np.empty((places, sectors))
    one = np.float32(1)
    ratios = np.ones((3, columns), dtype=np.float32)
    clear, partly = ratios[0], ratios[2]
    belief = np.empty((3, columns))
    any_state = np.empty(columns)
    ring = np.empty(2 * columns + 1)  # a belief twice over, so that shifts wrap round
    second_lap, moved = ring[columns:], ring[columns - step - 1 :]
    for place in range(places):
        for state in range(3):
            for c in range(columns):
                belief[state, c], any_state[c] = prior[state] / columns, 1 / columns
        total = 1.0
        for sector in range(sectors):
            for c in range(columns):
                clear[c] = partly[c] = one
            for band in range(bands):
                for c in range(columns):
                    ratio = one / mismatch[place, band, sector, c] ** 2
                    clear[c] *= ratio
                    partly[c] *= band_shows * ratio + (one - band_shows)
            for state in range(3):
                keep, fresh = (1 - switch) / total, switch * prior[state] / total
                for c in range(columns):
                    second_lap[c] = ring[c] = keep * belief[state, c] + fresh * any_state[c]
                second_lap[columns] = ring[0]
                for c in range(columns):
                    slipped = (1 - 2 * slip) * moved[c + 1] + slip * (moved[c] + moved[c + 2])
                    belief[state, c] = slipped * ratios[state, c]
            for c in range(columns):
                any_state[c] = belief[0, c] + belief[1, c] + belief[2, c]
            gains[place, sector] = total = any_state.sum()
    return gains


@kernel
def best_runs(similarity: Floats, threshold: np.float32, worst: np.float32) -> Floats:
    """Each place's best sum over neighbouring sectors of (similarity − threshold).

    `similarity` is (query's sectors, stored sectors, places). No sector counts for less than
    `worst`, and a run may go a quarter of the way into a second lap. This is Kadane's algorithm,
    for all places side by side: a run grows sector by sector, and starts afresh if it falls to 0.
    """
    seen, stored, places = similarity.shape
    stride, zero = seen // stored, np.float32(0)
    run, best = np.zeros(places, dtype=np.float32), np.zeros(places, dtype=np.float32)
    for turn in range(seen):
        for place in range(places):
            run[place] = zero
        for k in range(stored + stored // 4):
            row = similarity[(turn + k * stride) % seen, k % stored]
            for place in range(places):
                # Written as comparisons, each maximum compiles to one vector instruction.
                gain, so_far = row[place] - threshold, best[place]
                total = run[place] + (gain if gain > worst else worst)
                run[place] = total if total > zero else zero
                best[place] = total if total > so_far else so_far
    return best
