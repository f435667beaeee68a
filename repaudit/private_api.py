"""Everything that we use of other libraries' private parts, because no public name does the job.

Any of these may change without notice. `tests/test_private_api.py` has a test for each. Lint and
`tests/test_names.py` keep them out of other modules. Third-party libraries are imported on use.
"""

import _random
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# The attributes in which a library keeps its own workings. An output is compared by its public
# content and by whatever else is found on it, so these must be told from a user's additions.
PANDAS_ATTRIBUTES = ("_mgr", "_flags", "_attrs", "_name", "_item_cache", "_is_copy", "_cacher")
POLARS_ATTRIBUTES = {"DataFrame": {"_df"}, "Series": {"_s"}}
NETWORKX_ATTRIBUTES = {"graph", "_node", "_adj", "_succ", "_pred", "__networkx_cache__"}
NETWORKX_VIEW_ATTRIBUTES = {"frozen", "_graph", "_NODE_OK", "_EDGE_OK"}
SYMPY_ATTRIBUTES = {"_mhash", "_args", "_argset", "_assumptions", "nargs", "is_commutative"}
TORCH_RECURRENT_PREFIX = "_flat_weight"  # further references to a recurrent layer's weights
TORCH_QUANTISED_PREFIX = "_packed"  # a quantised layer's weights, in an object that C holds
ABC_ATTRIBUTE = "_abc_impl"  # the registry of an abstract base class

Twister = _random.Random
"""The C class under `random.Random`. Its methods are quicker, and no subclass can replace them."""

URANDOM_OF_RANDOM = (random, "_urandom")
"""The module and the name through which `random.SystemRandom`, `secrets` and numpy get entropy."""


def numpy_bit_generator(generator: Any) -> Any:
    """The bit generator of a Generator or a RandomState, or the bit generator that is given."""
    return getattr(generator, "_bit_generator", generator)


def folders_of_editable_packages() -> list[str]:
    """Those that setuptools finds by a table of its own, so that `sys.path` does not list them."""
    finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
    tables = [vars(finder).get("MAPPING", {}) for finder in finders]
    return [str(Path(path).parent) for table in tables for path in table.values()]


def sklearn_output_was_set(estimator: Any) -> bool:
    """Whether `set_output` was called on it. scikit-learn has no getter."""
    return "_sklearn_output_config" in vars(estimator)


def executor_size(executor: Any) -> int | None:
    """The number of workers of a standard executor, or None for another kind."""
    return getattr(executor, "_max_workers", None)


if sys.platform == "win32":

    def windows_handle(process: Any) -> int:
        """The handle of a `subprocess.Popen`. By its id alone, one might reach a later process."""
        return int(process._handle)

    def windows_junction(path: str, target: str) -> None:
        """Link to a folder. Unlike a symbolic link, a junction needs no privilege."""
        import _winapi

        _winapi.CreateJunction(target, path)


@contextmanager
def isolated_hypothesis(scratch: Path | None = None) -> Iterator[None]:
    """Make Hypothesis's values depend on its seed alone, and keep its files in a temporary folder.

    It mixes in the constants of whichever local modules are loaded, and has no setting against it.
    A resumed hunt, or a worker that has checked other statements, would then draw other cases.
    """
    from unittest.mock import patch

    from hypothesis.configuration import set_hypothesis_home_dir
    from hypothesis.internal.conjecture import providers

    def no_constants() -> Any:
        return vars(providers)["Constants"]()

    with (
        patch.object(providers, "_get_local_constants", no_constants, create=True),
        tempfile.TemporaryDirectory(prefix="repaudit-", dir=scratch) as home,
    ):
        set_hypothesis_home_dir(home)
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)


def suspend_hypothesis_deadline() -> None:
    """Switch off the deadline of the running `@given` test until this example ends.

    An audit takes as long as its evidence needs, which Hypothesis would report as a flaky test.
    Its settings can be given only before a test starts, and an assertion is called inside one.
    """
    from hypothesis import settings
    from hypothesis.control import cleanup

    values = vars(settings.default)
    if deadline := values.get("_deadline"):
        values["_deadline"] = None
        cleanup(lambda: values.update(_deadline=deadline))


def networkx_nodes_and_neighbours(state: dict[str, Any]) -> tuple[Any, Any]:
    """A graph's two dicts, from its attributes. A subclass may make `nodes` and `adj` show less."""
    return state["_node"], state["_adj"]


def sympy_identity(expression: Any) -> tuple[Any, ...]:
    """What sympy's own `==` compares. For most expressions, but not all, that is `args`."""
    return tuple(expression._hashable_content())


def sympy_assumptions(function: Any) -> Any:
    """What is assumed of an undefined function, such as `Function("f", real=True)`."""
    return function._kwargs


def sympy_exponent(number: Any) -> int:
    """The binary exponent of a Float, read without expanding it."""
    return int(number._mpf_[2])


def torch_members(module: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """A module's own parameters and buffers, and its layers.

    `named_parameters` and its kin skip a member that is None or repeated, and digests hold those.
    """
    return module._parameters | module._buffers, module._modules


def torch_forward_hooks(module: Any) -> list[Any]:
    return [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
