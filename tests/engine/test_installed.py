"""Which files are a library's, and which the user's."""

from repaudit.engine.process.installed import is_installed


def test_a_distribution_is_a_library_wherever_it_lies(tmp_path, monkeypatch):
    """The layout is that of `pip install --target .`, so the user's files lie beside it."""
    (tmp_path / "toys-1.0.dist-info").mkdir()
    (tmp_path / "toys-1.0.dist-info" / "RECORD").write_text(
        'toys/__init__.py,sha256=x,1\n"toys/maps/a,b.csv",,\n\nsix.py,,\n../../bin/toys,,\n'
    )
    monkeypatch.syspath_prepend(tmp_path)
    of_library = ["toys/__init__.py", "toys/maps/a,b.csv", "six.py"]
    of_user = ["audit.py", "toys/mine.py", "toys.py", ""]
    installed = [name for name in of_library + of_user if is_installed(str(tmp_path / name))]
    assert installed == of_library
