"""Every public function has an example that runs, and the reference says what the code says."""

import doctest
import inspect
from importlib import import_module

import numpy as np
import pytest

from docs.site import reference

FUNCTIONS = {
    function: module
    for module in map(import_module, reversed(reference.MODULES))
    for function in reference.public(module).values()
    if inspect.isfunction(function)
}
SLOW = {"assert_holds", "calibrate", "compare", "load_grid", "run"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "function",
    [
        pytest.param(each, id=each.__name__, marks=[pytest.mark.slow] * (each.__name__ in SLOW))
        for each in FUNCTIONS
    ],
)
def test_a_function_has_an_example_that_calls_it_and_runs(function, folder):
    names = {"__name__": "__main__", "np": np, **reference.public(FUNCTIONS[function])}
    test = doctest.DocTestParser().get_doctest(
        function.__doc__ or "", names, function.__name__, inspect.getsourcefile(function), None
    )
    assert any(f"{function.__name__}(" in example.source for example in test.examples)
    said = []
    assert not doctest.DocTestRunner(verbose=False).run(test, out=said.append).failed, "".join(said)


def test_the_pages_are_up_to_date():
    written = {page.name: page.read_text("utf-8") for page in reference.FOLDER.iterdir()}
    assert written == reference.pages(), "Run `make docs`, or `python docs/site/reference.py`."
