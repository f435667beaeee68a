"""Every feature through every interface, on a small and a large input, over the least it needs.

Name features, sizes or interfaces to run only those, as in
`python benchmarks/features.py check hunt small command`. The notebook needs ipykernel.
"""

import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import REPAUDIT, command, seconds

import repaudit

SIZES, INTERFACES = ("small", "large"), ("command", "python", "notebook", "pytest")
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--repaudit-seed=0"]

# Each subject follows a line that sets n.
MEDIAN = """
rho, family = 0.1, {"scale": (0.5, 2.0)}

def sample(n, rng, scale=1.0):
    return rng.exponential(scale, n)

def algorithm(data, rng):
    width = 60 / len(data) ** 0.5
    offset = rng.uniform(0, width)
    return offset + width * round((np.median(data) - offset) / width)

def error(result, scale=1.0):
    return min(1.0, abs(result - scale * np.log(2)) * n**0.5 / 60)
"""
ACCURATE = MEDIAN + "loss, accuracy = error, {'mean': 0.4, 'within': (0, 1)}\n"
FIXED_GRID = MEDIAN + "def algorithm(data, rng):\n    return round(np.median(data) / 1.386)\n"
VECTOR = MEDIAN + "def algorithm(data, rng):\n    return np.quantile(data, [0.25, 0.5, 0.75])\n"
COIN = """
rho = 0.2

def sample(n, rng):
    return rng.random(n) < 0.5

def algorithm(data, rng):
    return (data.sum() / len(data) ** 0.5 / 8 + rng.random()) // 1
"""
TREE = """
def sample(n, rng):
    x = rng.normal(size=(n, 8))
    return x, x[:, 0] * x[:, 1] + rng.normal(size=n) > 0

def algorithm(data, rng):
    return DecisionTreeClassifier(max_depth=5, random_state=0).fit(*data)
"""
LEMMA = """
from repaudit.paper import Statement

def check(lab, t):
    return lab.probability(lambda rng: rng.random(n).mean() > 0.5 + t / n**0.5, np.exp(-2 * t * t))

cases = {"t": [0.4, 0.5, 0.6, 0.7, 0.8]}
statements = [Statement(id="1", bound="Hoeffding's", strategy=cases, check=check, trials=2_000)]
"""

# The floors: one process, no checks, and as many pairs as the command's record holds.
PAIRS = """
for size, pairs in WORK:
    for pair in range(pairs):
        seeds = [(np.random.default_rng([pair, k]), np.random.default_rng(pair)) for k in (1, 2)]
        first, second = (algorithm(sample(size, data), r) for data, r in seeds)
        np.array_equal(first, second)
"""
ROUNDS = PAIRS.replace(
    "np.array_equal(first, second)",
    "x = sample(1_000, seeds[0][0])[0]; np.mean(first.predict(x) != second.predict(x))",
)
TRIALS = "rng = np.random.default_rng(0); [rng.random(n).mean() for _ in range(5 * 2_000)]"
READ_FILES = """
import itertools, pandas
labels = [pandas.read_csv(file)["label"].to_numpy() for file in FILES]
[np.mean(a != b) for a, b in itertools.combinations(labels, 2)]
"""
READ_RECORD = "import json; record = json.load(open('given.json'))\n"
DRAW = READ_RECORD + "from matplotlib.figure import Figure; figure = Figure()\n"
DRAW += "figure.subplots().plot(np.arange(record['pairs'])); figure.savefig('floor.svg')"
FILES = [f"{k}.csv" for k in range(5)]


class Feature(NamedTuple):
    n: tuple[int, int]
    """The small input and the large: rows of a sample or a file, or pairs of a record."""
    subject: str
    command: str
    call: str
    """Its functions are the caller's own, as in a script or a notebook."""
    assertion: str | None = None
    floor: str = PAIRS


def checked(n, subject, flags="", options=""):
    arguments = f"(algorithm, sample, n=n, rho=rho, {options})"
    return Feature(
        n, subject, f"check a.py {flags}", f"check{arguments}", f"assert_replicable{arguments}"
    )


FEATURES = {
    "check": checked((500, 100_000), MEDIAN),
    "over": checked((500, 30_000), MEDIAN, "--over scale=0.5,1,2", "over={'scale': [0.5, 1, 2]}"),
    "list": checked((500, 100_000), FIXED_GRID, "--list 2", "list=2"),
    "mean": checked((500, 100_000), ACCURATE, "", "loss=loss, accuracy=accuracy"),
    "every-coin": checked((100, 3_000), COIN, "--every-coin", "every_coin=True"),
    "hunt": Feature(
        (500, 10_000), MEDIAN, "hunt a.py", "hunt(algorithm, sample, n=n, rho=rho, family=family)"
    ),
    "sweep": Feature(
        (500, 50_000),
        MEDIAN,
        "sweep a.py --over scale=0.5,1,2 --pairs 300",
        "sweep(algorithm, sample, n=n, over={'scale': [0.5, 1, 2]}, pairs=300)",
    ),
    "compare": Feature(
        (500, 10_000),
        "from sklearn.tree import DecisionTreeClassifier\n" + TREE,
        "compare a.py --compare predictions",
        "compare(algorithm, sample=sample, n=n, compare='predictions')",
        "assert_churn_at_most(algorithm, 0.9, sample=sample, n=n, compare='predictions')",
        ROUNDS,
    ),
    "churn": Feature(
        (1_000, 1_000_000),
        f"FILES = {FILES}\n",
        f"churn {' '.join(FILES)} --key id",
        "churn(FILES, key='id')",
        "assert_churn_at_most(FILES, 0.9, key='id')",
        READ_FILES,
    ),
    "calibrate": Feature(
        (500, 50_000), VECTOR, "calibrate a.py", "calibrate(algorithm, sample, n=n, rho=rho)"
    ),
    "paper": Feature(
        (100, 50_000),
        LEMMA,
        "paper --statements a.py",
        "paper.run(statements='a.py')",
        "repaudit.paper.assert_holds(statements[0])",
        TRIALS,
    ),
    "verify": Feature(
        (100, 50_000), "", "verify given.json", "verify('given.json')", None, READ_RECORD
    ),
    "report": Feature(
        (100, 50_000), "", "report given.json -o a.svg", "load('given.json')", None, DRAW
    ),
}


def write_inputs(name, n, folder):
    rng = np.random.default_rng(0)
    if name == "churn":
        score = rng.normal(size=n)
        for file in FILES:
            labels = (score + rng.normal(size=n) / 5 > 0).astype(int)
            rows = map("{},{}\n".format, range(n), labels.tolist())
            (folder / file).write_text("id,label\n" + "".join(rows))
    elif name in ("verify", "report"):
        (folder / "given.py").write_text(f"n = 10\n{COIN}")
        repaudit.check(folder / "given.py", pairs=n, json=folder / "given.json")


def work_in(path):
    """The n and the pairs of each audit in a record, and of a hunt's search or a pilot."""
    record = json.loads(path.read_text())
    work = [(each.get("n"), each.get("pairs")) for each in record.get("audits") or [record]]
    if record["kind"] == "hunt":
        return [*work, (record["n"], record["search"]["runs"] // 2)]
    return work + [(record["n"], 100)] * (record["kind"] == "calibrate")


def in_a_notebook(folder, *cells):
    """The seconds of the cells in a new kernel, which displays the last one's value."""
    from jupyter_client.manager import start_new_kernel

    def run():
        for cell in cells:
            reply = client.execute_interactive(cell, output_hook=lambda _: None)["content"]
            assert reply["status"] == "ok", reply

    manager, client = start_new_kernel(cwd=folder, stderr=subprocess.DEVNULL)
    try:
        return seconds(run)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def measure(name, n, interfaces, folder):
    """The seconds of the floor, and each interface's ratio to it."""

    def python(code, *start):
        (folder / "test_a.py").write_text(code)
        return seconds(command(*start or [sys.executable], "test_a.py", cwd=folder))

    feature = FEATURES[name]
    top, _, rest = feature.subject.partition("\n")
    subject = f"import numpy as np\n{top}\nn = {n}\n{rest}\n"
    (folder / "a.py").write_text(subject)
    write_inputs(name, n, folder)
    needs_work = "WORK" in feature.floor
    words = feature.command.split() + ["--json", "r.json"] * needs_work
    times = {"command": seconds(command(*REPAUDIT, *words, cwd=folder))}
    work = work_in(folder / "r.json") if needs_work else None
    floor = python(f"{subject}WORK = {work}\n{feature.floor}")
    imports = "import repaudit" + ".paper" * (name == "paper")
    call = f"result = repaudit.{feature.call}\nassert getattr(result, 'ok', result), result\n"
    if "python" in interfaces and name != "report":
        times["python"] = python(f"{subject}{imports}\n{call}print(result)")
    if "notebook" in interfaces:
        times["notebook"] = in_a_notebook(folder, subject + imports, call + "result")
    ratios = {interface: each / floor for interface, each in times.items()}
    if "pytest" in interfaces and feature.assertion:
        test = f"{imports}\nfrom repaudit.testing import *\ndef test():\n    {feature.assertion}"
        ours = python(subject + test, *PYTEST)
        ratios["pytest"] = ours / (floor + python("def test():\n    pass", *PYTEST))
    return floor, ratios


def main(words):
    if unknown := set(words) - {*FEATURES, *SIZES, *INTERFACES}:
        sys.exit(f"{min(unknown)} is none of: {', '.join([*FEATURES, *SIZES, *INTERFACES])}.")
    names, sizes, interfaces = (
        [each for each in kind if each in words] or list(kind)
        for kind in (FEATURES, SIZES, INTERFACES)
    )
    if "notebook" in interfaces and not importlib.util.find_spec("ipykernel"):
        sys.exit("Install ipykernel, or name the other interfaces.")
    print("| Work | Floor, s | Command | Python | Notebook | pytest |\n" + "|---" * 6 + "|")
    for name in names:
        for size in sizes:
            n = FEATURES[name].n[SIZES.index(size)]
            with tempfile.TemporaryDirectory() as folder:
                floor, ratios = measure(name, n, interfaces, Path(folder))
            cells = (f"{ratios[each]:.1f}" if each in ratios else "" for each in INTERFACES)
            print(f"| {name}, {n:,} | {floor:.2f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
