"""Under a pytest before 8 the first test must pass, and the second must name the version."""

from repaudit.testing import assert_probability_at_most


def test_of_another_project(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("repaudit")


def test_of_ours():
    assert_probability_at_most(lambda rng: False, 0.5)
