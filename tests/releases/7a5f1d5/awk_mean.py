"""A mean by another program."""

command = "awk 'NR > 1 {sum += $1} END {print sum / (NR - 1)}' {data}"
n = 100


def sample(n, rng):
    return rng.normal(size=n)
