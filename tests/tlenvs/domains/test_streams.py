"""Per-row random streams."""

import numpy as np
from scipy import stats

from tlenvs.sim.streams import BatchStreams, noise_for


def seeded(count):
    streams = BatchStreams(count)
    for row in range(count):
        streams.seed(row, np.random.default_rng(row))
    return streams


def test_each_row_gives_its_generators_numbers_whatever_the_others_draw():
    streams, generators = seeded(4), [np.random.default_rng(row) for row in range(4)]
    chance = np.random.default_rng(9)
    for turn in range(300):
        rows, size = np.flatnonzero(chance.random(4) < 0.6), int(chance.integers(1, 10 + turn // 3))
        expected = np.reshape([generators[row].uniform(-2, 3, size) for row in rows], (-1, size))
        np.testing.assert_array_equal(streams.uniform(-2, 3, size, rows), expected)
        if turn % 50 == 0:
            for row, generator in streams.each(rows):
                assert generator.standard_normal() == generators[row].standard_normal()


def test_idle_rows_keep_their_place():
    streams = seeded(2)
    streams.idle = np.array([True, False])
    first, second = streams.random(), streams.random()
    assert list(first == second) == [True, False]


def test_noise_is_normal_and_the_same_alone_in_a_batch_and_across_snapshots():
    alone, batch = noise_for(()), noise_for((2,))
    for streams, row in ((alone, 0), (batch, 0), (batch, 1)):
        streams.seed(row, np.random.default_rng(row))
    seen = []
    for turn in range(400):
        size = (3, 17, 40)[turn % 3]
        seen.append(alone.random(size))
        np.testing.assert_array_equal(batch.random(size)[0], seen[-1])
        if turn % 150 == 149:
            np.testing.assert_array_equal(alone.snapshot(), batch.snapshot()[:1])
            alone.restore(alone.snapshot())
    draws = np.concatenate(seen)
    assert stats.kstest(draws, "norm").pvalue > 0.01
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 0.04
