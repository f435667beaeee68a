"""A child and all that it starts, kept from the terminal's Ctrl-C and ended together."""

import os
import signal
import subprocess
import sys
import time
from typing import Any

if sys.platform != "win32":

    class ProcessTree:
        """A process group. `bootstrap` ends it when its `lifeline` is closed."""

        def __init__(self, command: list[str], lifeline: int, **how: Any) -> None:
            self.root = subprocess.Popen(
                command, pass_fds=[lifeline], start_new_session=True, **how
            )

        def kill(self) -> None:
            os.killpg(self.root.pid, signal.SIGKILL)

        def wait(self) -> None:
            self.root.wait()

else:
    import ctypes
    import struct
    from ctypes.wintypes import HANDLE

    from repaudit.private_api import windows_handle

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = HANDLE
    # From winnt.h: two classes of job information, a limit's flag, and the layout of the limits.
    _ACCOUNTS, _LIMITS, _KILL_ON_CLOSE = 1, 9, 0x2000
    _LIMITS_LAYOUT = "16xI124x" if sys.maxsize > 2**32 else "16xI92x"

    class ProcessTree:
        """A job object. Windows ends it when we end, however that comes about."""

        def __init__(self, command: list[str], lifeline: int, **how: Any) -> None:
            self._job = HANDLE(_kernel.CreateJobObjectW(None, None))
            limits = struct.pack(_LIMITS_LAYOUT, _KILL_ON_CLOSE)
            _kernel.SetInformationJobObject(self._job, _LIMITS, limits, len(limits))
            apart = subprocess.CREATE_NEW_PROCESS_GROUP
            self.root = subprocess.Popen(command, creationflags=apart, **how)
            _kernel.AssignProcessToJobObject(self._job, HANDLE(windows_handle(self.root)))

        def kill(self) -> None:
            _kernel.TerminateJobObject(self._job, 1)
            self.root.kill()

        def wait(self) -> None:
            """Wait for the child's own children too, since their open files cannot be removed."""
            self.root.wait()
            accounts, deadline = ctypes.create_string_buffer(48), time.monotonic() + 2
            while time.monotonic() < deadline:
                _kernel.QueryInformationJobObject(self._job, _ACCOUNTS, accounts, 48, None)
                if not struct.unpack("40xI4x", accounts)[0]:  # the active processes
                    break
                time.sleep(0.01)
            _kernel.CloseHandle(self._job)
