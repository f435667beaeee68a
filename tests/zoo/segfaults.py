"""Reads address 0 on about one sample in six."""

import ctypes


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    if data[0] > 1:
        ctypes.string_at(0)
    return rng.uniform()
