"""Goes on from the latest checkpoint in its folder."""

from pathlib import Path


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    if not list(Path().glob("checkpoint-*.txt")):
        Path("checkpoint-1.txt").write_text(repr(float(data.mean())))
    return float(max(Path().glob("checkpoint-*.txt")).read_text()) + rng.uniform()
