"""The inner loops of seeing. Each has a plain twin in the tests."""

import numpy as np

from labkit.geometry import Bools, Floats, Ints
from labkit.kernels import kernel


@kernel
def softened_steps(logs: Floats, faint: np.float32) -> Floats:
    """The differences rightward and downward, (rows, columns, 2), each over √(|itself| + faint)."""
    rows, columns = logs.shape
    steps = np.zeros((rows, columns, 2), np.float32)
    for row in range(rows):
        for column in range(columns):
            right = column + 1 if column + 1 < columns else 0
            steps[row, column, 0] = logs[row, right] - logs[row, column]
            steps[row, column, 1] = logs[min(row + 1, rows - 1), column] - logs[row, column]
    in_line = steps.ravel()
    for k in range(len(in_line)):
        step = in_line[k]
        in_line[k] = 0 if np.isnan(step) else step / np.sqrt(abs(step) + faint)
    return steps


@kernel
def votes_for_tilts(seen: Floats, wanted: Floats, drops: Ints) -> Floats:
    """For each tilt, the sum over strips of how alike two profiles (strips, rows) then are.

    drops: (tilts, strips), by how many rows each strip has sunk. A likeness is squared, so that a
    few strips that match well outvote many that are hidden.
    """
    strips, rows = seen.shape
    likeness = np.zeros((strips, 2 * rows), np.float32)  # at each drop, from -rows on
    for strip in range(strips):
        for row in range(rows):
            for other in range(np.uint64(rows)):
                likeness[strip, np.uint64(rows - row) + other] += (
                    wanted[strip, row] * seen[strip, other]
                )
    votes = np.zeros(len(drops))
    for tilt in range(len(drops)):
        for strip in range(strips):
            votes[tilt] += max(likeness[strip, np.uint64(rows + drops[tilt, strip])], 0) ** 2
    return votes


@kernel
def patches(image: Floats, height: int, width: int, stride: int) -> Floats:
    """What a filter of this size covers at each of its positions: (rows, columns, numbers).

    `image` is (rows, columns, channels). The filter moves down by `stride` rows at a time. Columns
    wrap round, and above and below the image lie zeros.
    """
    rows, columns, channels = image.shape
    result = np.zeros((rows // stride, columns, height, width * channels), np.float32)
    ring = np.concatenate((image[:, columns - width // 2 :], image, image[:, : width // 2]), axis=1)
    lines = ring.reshape(rows, -1)
    for row in range(rows // stride):
        top = row * stride - (height - stride) // 2
        for column in range(columns):
            for down in range(max(-top, 0), min(height, rows - top)):
                for k in range(np.uint64(width * channels)):
                    result[row, column, down, k] = lines[
                        top + down, np.uint64(column * channels) + k
                    ]
    return result.reshape(rows // stride, columns, -1)


@kernel
def sum_of_squares(products: Floats) -> Floats:
    """The sum over the first axis of the squares of whatever is positive."""
    total = np.zeros(products.shape[1], np.float32)
    for band in products:
        for k in range(len(total)):
            total[k] += max(band[k], np.float32(0)) ** 2
    return total


@kernel
def columns_at(shifts: Floats, turns: Ints, nearness: tuple[float, ...], columns: int) -> Ints:
    """Each sector's column (guesses, sectors, nearness), after a turn and a shift by parallax."""
    guesses, sectors = shifts.shape
    result, step = np.empty((guesses, sectors, len(nearness)), np.int32), columns // sectors
    for guess in range(guesses):
        turn = turns[guess] % columns
        for sector in range(sectors):
            for depth, times in enumerate(nearness):
                column = np.rint(sector * step + turn + times * shifts[guess, sector])
                result[guess, sector, depth] = column - columns * np.floor((column + 0.5) / columns)
    return result


@kernel
def fuse(gains: Floats, views: Ints, columns_at: Ints, turns: int, edge_cost: np.float32) -> Floats:
    """The total of `clear_sectors`, for many guesses and turns at once: (guesses, turns).

    gains: (views, sectors, columns), what a sector gains if it shows at a column.
    views: (guesses,), the view that each guess concerns.
    columns_at: (guesses, sectors, 3), where a sector shows at the first turn, if it is far,
        middling or near.
    """
    twice = np.concatenate((gains, gains), axis=2)  # so that turning never has to wrap round
    totals = np.empty((len(views), turns), np.float32)
    clear, hidden = np.empty(turns, np.float32), np.empty(turns, np.float32)
    for guess in range(len(views)):
        clear[:], hidden[:] = 0, 0
        for sector in range(gains.shape[1]):
            row = twice[views[guess], sector]
            far = np.uint64(columns_at[guess, sector, 0])
            middling = np.uint64(columns_at[guess, sector, 1])
            near = np.uint64(columns_at[guess, sector, 2])
            for turn in range(np.uint64(turns)):
                gain = max(row[far + turn], row[middling + turn], row[near + turn])
                was_clear, was_hidden = clear[turn], hidden[turn]
                clear[turn] = max(was_clear, was_hidden - edge_cost) + gain
                hidden[turn] = max(was_hidden, was_clear - edge_cost)
        for turn in range(turns):
            totals[guess, turn] = max(clear[turn], hidden[turn])
    return totals


@kernel
def clear_sectors(gains: Floats, edge_cost: float) -> Bools:
    """Which sectors to count, so that their `gains`, less the cost of each edge, sum highest.

    This is the Viterbi algorithm. Going forward, it notes how far the best total that ends in a
    clear sector leads the best that ends in a hidden one. Going back, it reads off the winner.
    """
    leads, lead = np.empty(len(gains)), 0.0
    for sector in range(len(gains)):
        lead = leads[sector] = min(max(lead, -edge_cost), edge_cost) + gains[sector]
    clear, pull = np.empty(len(gains), np.bool_), 0.0
    for sector in range(len(gains) - 1, -1, -1):
        clear[sector] = leads[sector] + pull > 0
        pull = edge_cost if clear[sector] else -edge_cost
    return clear


@kernel
def fuse_words(table: Ints, words: Ints, step: int, turns: int, edge_cost: np.int16) -> Ints:
    """Each view's best total of `clear_sectors` at any turn, with no parallax, in whole numbers.

    table: (words, columns twice over), what a word gains at a column, in 8 bits.
    words: (views, sectors, 8 bands). The sectors are `step` columns apart.
    """
    views, sectors, _ = words.shape
    gains = np.empty((views, turns), np.int8)
    clear, hidden = np.zeros(gains.size, np.int16), np.zeros(gains.size, np.int16)
    for sector in range(sectors):
        for view in range(views):
            # With the bands written out, the processor adds 64 turns at a time.
            a, b, c, d, e, f, g, h = words[view, sector]
            for turn in range(np.uint64(turns)):
                k = np.uint64(sector * step) + turn
                upper = table[a, k] + table[b, k] + table[c, k] + table[d, k]
                gains[view, turn] = upper + table[e, k] + table[f, k] + table[g, k] + table[h, k]
        in_line = gains.ravel()
        for i in range(len(in_line)):
            was_clear, was_hidden = clear[i], hidden[i]
            clear[i] = max(was_clear, np.int16(was_hidden - edge_cost)) + in_line[i]
            hidden[i] = max(was_hidden, np.int16(was_clear - edge_cost))
    totals = np.zeros(views, np.int16)
    for view in range(views):
        for i in range(np.uint64(view * turns), np.uint64((view + 1) * turns)):
            totals[view] = max(totals[view], clear[i], hidden[i])
    return totals
