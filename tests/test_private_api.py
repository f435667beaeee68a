"""Each private part of another library still does what `repaudit/private_api.py` takes it to do.

If a test here fails after an upgrade, that library has changed: mend the function that it names.
"""

import abc
import importlib
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from repaudit import private_api
from repaudit.outputs.objects import attributes


def test_isolated_hypothesis_ignores_local_constants_and_leaves_no_file(folder, monkeypatch):
    def drawn():
        values = []

        @seed(0)
        @settings(max_examples=300, database=None, phases=[Phase.generate])
        @given(st.integers(10**6, 10**7))
        def collect(value):
            values.append(value)

        with private_api.isolated_hypothesis(folder):
            collect()
        return values

    before = drawn()
    (folder / "my_constants.py").write_text(f"VALUES = {list(range(7_654_300, 7_654_400))}")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    importlib.import_module("my_constants")
    assert drawn() == before
    assert [path.name for path in folder.iterdir()] == ["my_constants.py"]


def test_suspend_hypothesis_deadline_lasts_for_one_example():
    deadlines = []

    @settings(max_examples=2, database=None, deadline=1)
    @given(st.booleans())
    def slow(_):
        deadlines.append(settings.default.deadline)
        private_api.suspend_hypothesis_deadline()
        time.sleep(0.01)

    slow()
    assert [each.total_seconds() for each in deadlines] == [0.001, 0.001]


def test_the_attributes_of_pandas_and_polars():
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    for value in (pd.DataFrame({"a": [1]}), pd.Series([1])):
        assert attributes(value).keys() <= set(private_api.PANDAS_ATTRIBUTES)
    for value in (pl.DataFrame({"a": [1]}), pl.Series([1])):
        assert attributes(value).keys() == private_api.POLARS_ATTRIBUTES[type(value).__name__]


def test_the_attributes_and_dicts_of_networkx():
    nx = pytest.importorskip("networkx")
    graph = nx.DiGraph([(1, 2, {"weight": 3})])
    assert attributes(nx.DiGraph()).keys() == private_api.NETWORKX_ATTRIBUTES
    found = private_api.networkx_nodes_and_neighbours(attributes(graph))
    assert found == ({1: {}, 2: {}}, {1: {2: {"weight": 3}}, 2: {}})
    added = attributes(nx.subgraph_view(graph)).keys() - private_api.NETWORKX_ATTRIBUTES
    assert added - set(dir(nx.DiGraph)) == private_api.NETWORKX_VIEW_ATTRIBUTES


def test_the_attributes_and_parts_of_sympy():
    sympy = pytest.importorskip("sympy")
    x = sympy.Symbol("x")
    for value in (x + 1, sympy.sin(x), sympy.Max(x, 1)):
        assert attributes(value).keys() <= private_api.SYMPY_ATTRIBUTES
    assert private_api.sympy_identity(x + 1) == (1, x)
    assert private_api.sympy_assumptions(sympy.Function("f", real=True))["real"]
    assert private_api.sympy_exponent(sympy.Float(2.0**40)) == 40


@pytest.mark.slow
def test_the_members_and_hooks_of_torch():
    torch = pytest.importorskip("torch")
    layer = torch.nn.Linear(1, 1, bias=False)
    layer.register_buffer("scale", None)
    tensors, layers = private_api.torch_members(layer)
    assert (list(tensors), layers) == (["weight", "bias", "scale"], {})
    assert private_api.torch_members(torch.nn.Sequential(layer, layer))[1].keys() == {"0", "1"}
    layer.register_forward_hook(max)
    layer.register_forward_pre_hook(min)
    assert private_api.torch_forward_hooks(layer) == [min, max]
    assert any(
        name.startswith(private_api.TORCH_RECURRENT_PREFIX) for name in vars(torch.nn.GRU(1, 1))
    )
    quantised = torch.ao.nn.quantized.Conv1d(1, 1, 1)
    assert any(name.startswith(private_api.TORCH_QUANTISED_PREFIX) for name in vars(quantised))


def test_the_twister_seeds_as_random_does():
    generator = random.Random()
    private_api.Twister.seed(generator, 7)
    assert private_api.Twister.getstate(generator) == random.Random(7).getstate()[1]


def test_the_sources_of_entropy_can_be_replaced(monkeypatch):
    monkeypatch.setattr(*private_api.URANDOM_OF_RANDOM, bytes)
    assert random.SystemRandom().random() == 0
    assert np.random.default_rng().random() == np.random.default_rng(0).random()


def test_numpy_bit_generator():
    bits = np.random.MT19937(0)
    for generator in (bits, np.random.Generator(bits), np.random.RandomState(bits)):
        assert private_api.numpy_bit_generator(generator) is bits


def test_sklearn_output_was_set():
    scaler = pytest.importorskip("sklearn.preprocessing").StandardScaler()
    assert not private_api.sklearn_output_was_set(scaler)
    assert private_api.sklearn_output_was_set(scaler.set_output(transform="pandas"))


def test_executor_size():
    with ThreadPoolExecutor(3) as executor:
        assert private_api.executor_size(executor) == 3


@pytest.mark.skipif(sys.platform != "win32", reason="Only Windows has these.")
def test_the_handles_and_junctions_of_windows(folder):
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        assert private_api.windows_handle(process) > 0
    (folder / "target" / "inside").mkdir(parents=True)
    private_api.windows_junction(str(folder / "link"), str(folder / "target"))
    assert (folder / "link" / "inside").is_dir()


def test_the_registry_of_an_abstract_class():
    assert private_api.ABC_ATTRIBUTE in vars(abc.ABC)


def test_the_folders_of_setuptools_editable_packages(folder, monkeypatch):
    wheels = pytest.importorskip("setuptools.command.editable_wheel")
    name = "__editable___mine_finder"
    text = wheels._finder_template(name, {"mine": str(folder / "lib" / "mine")}, {})
    monkeypatch.setitem(sys.modules, name, finder := type(sys)(name))
    exec(text, vars(finder))
    assert str(folder / "lib") in private_api.folders_of_editable_packages()
