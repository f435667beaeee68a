"""Picks the first of a set of two strings, in an inherited method."""


def sample(n, rng):
    return rng.normal(size=n)


class Base:
    def side(self):
        return next(iter({"left", "right"}))


class Model(Base):
    pass


def algorithm(data, rng):
    return Model().side(), rng.uniform()
