import pytest

from repaudit.testing.running import RunningTest, running


@pytest.fixture(autouse=True)
def out_of_the_summary(request):
    """These tests make assertions fail on purpose, which is no news for this run's own table."""
    with running(RunningTest(str(request.node.nodeid))):
        yield
