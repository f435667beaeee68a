"""Stored records replay only while seeds become the same streams, so these values are pinned."""

import pickle
import random

import numpy as np
from scipy.stats import qmc

from repaudit.engine.streams import FIRST, SECOND, SHARED, Streams, globals_restored


def test_streams_are_pinned():
    stream = Streams(0)(SHARED, 5)
    with globals_restored():
        stream.seed_globals()
        of_globals = random.getrandbits(32), int(np.random.randint(2**31))
    drawn = (
        stream.generator().bit_generator.random_raw(),
        stream.generator().spawn(1)[0].bit_generator.random_raw(),
        stream.integer(),
        stream.branch("step").integer(),
        Streams("é")(FIRST, 2**40, 3).integer(),
        *of_globals,
    )
    assert drawn == (
        4389654346315170482,
        12167127742751891814,
        1480101013,
        110405601,
        653969980,
        7780987,
        966797973,
    )


def test_every_address_has_a_stream_of_its_own():
    addresses = [(r, p, i) for r in (FIRST, SECOND, SHARED) for p in range(20) for i in range(3)]
    firsts = {
        Streams(seed)(*address).generator().bit_generator.random_raw()
        for seed in (7, "07", 70, -7)
        for address in addresses
    }
    assert len(firsts) == 4 * len(addresses)
    assert Streams(7)(SHARED).integer() == Streams("7")(SHARED).integer()


def test_two_generators_of_one_stream_stay_alike_whatever_is_done_with_them():
    def use(rng):
        children = [child.random() for child in rng.spawn(2) + rng.spawn(1)]
        assert len(set(children)) == 3
        return (
            children,
            qmc.Sobol(2, seed=rng).random(2).tolist(),
            pickle.loads(pickle.dumps(rng)).random(),
        )

    stream = Streams(0)(SHARED)
    assert use(stream.generator()) == use(stream.generator())
