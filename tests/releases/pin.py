"""Write the records, the surface and the exit codes of a release into its folder.

Make tests/releases/COMMIT, copy into it the *.py, *.csv and commands.json of the last release, and
add what is new. Then, from the root of the checkout:

    mkdir ../released && git archive COMMIT repaudit docs README.md | tar -x -C ../released
    PYTHONPATH=$(realpath ../released):$PWD python -P -m tests.releases.pin tests/releases/COMMIT

Delete the last release's surface.json. Never edit a folder otherwise:
the records hold the hashes of the files beside them.
"""

import json
import os
import signal
import sys
import tempfile
from importlib.metadata import packages_distributions
from pathlib import Path

import repaudit
from tests.releases.support import audit, interrupt, machine, read, run, run_program, version
from tests.releases.surface import shown_in, surface


def write(name, content):
    Path(name).write_text(json.dumps(content, indent=1) + "\n")


def manual():
    root = Path(repaudit.__file__).parents[1]
    return "\n".join(page.read_text() for page in [root / "README.md", *root.glob("docs/**/*.md")])


def require_released_code():
    """Both here and in the child interpreters, which do the runs."""
    if Path(repaudit.__file__).is_relative_to(Path(__file__).parents[2]):
        sys.exit("This is the checkout's repaudit. Put the release first on PYTHONPATH.")
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe.py")
        probe.write_text(
            "import repaudit\n"
            f"assert repaudit.__file__ == {repaudit.__file__!r}\n"
            "n = 9\n"
            "def sample(n, rng): return rng.random(n)\n"
            "def algorithm(data): return data.sum()\n"
        )
        if run("check", probe, "--pairs", "2").code != 0:
            sys.exit("The child interpreters do not load the release.")


def pin(folder):
    require_released_code()
    os.chdir(folder)
    if os.path.exists("exit-codes.json"):
        sys.exit(f"{folder} is already pinned.")
    commands, codes = read("commands.json"), {}
    for name, case in commands["records"].items():
        ended = run(*audit(case, f"{name}.json"))
        codes[name] = ended.code
        print(name, ended.code, ended.out.partition("\n")[0], ended.err)
    for name, case in commands["unfinished"].items():
        Path(f"{name}.json").unlink(missing_ok=True)
        whole = commands["records"][case["of"]]
        codes["SIGINT"] = interrupt(whole, f"{name}.json", case["stop when"])
        if read(f"{name}.json")["finished"]:
            sys.exit(f"{name} finished before it could be interrupted.")
    with tempfile.TemporaryDirectory() as scratch:
        whole = commands["records"]["certified"]
        codes["SIGTERM"] = interrupt(whole, f"{scratch}/record.json", "pairs", signal.SIGTERM)
    write("program.json", run_program())
    os.remove("saved.json")
    write("surface.json", shown_in(manual(), surface()))

    used = {"numpy", "scipy", "pandas"}  # By the program.
    for name in commands["records"]:
        used |= read(f"{name}.json")["provenance"]["packages"].keys()
    homes = packages_distributions()
    packages = {name: [homes[name][0], version(homes[name][0])] for name in sorted(used)}
    write("environment.json", {"machine": machine(), "packages": packages})
    write("exit-codes.json", codes)


if __name__ == "__main__":
    pin(sys.argv[1])
