"""Inside a warm parent: import the libraries, and then fork an interpreter for each order."""

import atexit
import contextlib
import gc
import json
import os
import select
import signal
import socket
import sys

import numpy as np

from repaudit.engine.process.forking import fork_is_safe
from repaudit.engine.process.installed import is_installed

# scikit-learn's first fit searches all installed packages for plugins. Each fork would repeat that.
_FIRST_FIT = "from sklearn.preprocessing import StandardScaler; StandardScaler().fit([[0], [1]])"
_BARE = "--bare"
_LONGEST_ORDER = 2**16  # Bytes. It holds a few paths and import statements.


def next_fork() -> tuple[str, int]:
    """Returns only in a fork, with its scratch folder and its lifeline."""
    orders = socket.socket(fileno=os.dup(0))
    if not (first := orders.recv(_LONGEST_ORDER, socket.MSG_PEEK)):
        os._exit(0)
    atexit.register(_leave_quickly)  # Before those of libraries, so that it runs after them.
    if _BARE not in sys.argv:
        _import_if_forkable(json.loads(first)[-1])  # Every order to one parent names the same.
    gc.freeze()
    news_of: dict[int, int] = {}
    exits, on_exit = os.pipe2(os.O_NONBLOCK)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(on_exit)
    while True:
        if exits in select.select([orders.fileno(), exits], [], [])[0]:
            os.read(exits, 4096)
            _report_exits(news_of)
            continue
        order, descriptors, *_ = socket.recv_fds(orders, _LONGEST_ORDER, 5)
        if not order:
            os._exit(0)
        *standard, lifeline, news = descriptors
        if (pid := os.fork()) == 0:
            break
        _tell(news, pid)
        news_of[pid] = news
        for descriptor in (*standard, lifeline):
            os.close(descriptor)
    os.setsid()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, descriptor in enumerate(standard):
        os.dup2(descriptor, number)
    for descriptor in (*standard, news, *news_of.values(), orders.detach(), exits, on_exit):
        os.close(descriptor)
    scratch, folder, variables, _ = json.loads(order)
    os.chdir(folder)
    for name, value in variables.items():
        os.environ.pop(name, None)
        os.environ.update({} if value is None else {name: value})
    _reseed()
    return scratch, lifeline


def _import_if_forkable(statements: list[str]) -> None:
    """If the libraries start threads, this process begins again, and each fork imports them."""
    environment = os.environ.copy()
    for statement in statements:
        with contextlib.suppress(Exception):  # The user's own import will say what is wrong.
            exec(statement, {})
    if "sklearn" in sys.modules:
        with contextlib.suppress(Exception):
            exec(_FIRST_FIT, {})
    if statements and not fork_is_safe():
        os.execve(sys.executable, [*sys.orig_argv, _BARE], environment)


def _leave_quickly() -> None:
    """Exit after closing what the user's modules hold. A usual exit takes up to a second."""
    for module in reversed(list(sys.modules.values())):
        members = getattr(module, "__dict__", {})
        if isinstance(file := members.get("__file__"), str) and not is_installed(file):
            members.clear()
    gc.collect()
    os._exit(0)


def _report_exits(news_of: dict[int, int]) -> None:
    for pid in list(news_of):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            _tell(news_of[pid], os.waitstatus_to_exitcode(status))
            os.close(news_of.pop(pid))


def _tell(news: int, number: int) -> None:
    with contextlib.suppress(OSError):
        os.write(news, number.to_bytes(4, signed=True))


def _reseed() -> None:
    """Reseed the global generators, or unseeded draws would be alike in every fork.

    Python reseeds `random` after a fork by itself.
    """
    np.random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()
