"""Running a reader in a subprocess with a timeout and a memory limit.

A corrupt SAS, SPSS, Stata, R or older Excel file can crash its reader or exhaust memory, which must not end the server.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable

from stroke_core.errors import InputError

_TIMEOUT_SECONDS = 600
_MAX_MEMORY_BYTES = 6 * 2**30


def read_in_subprocess[Result](reader: Callable[..., Result], *arguments: object) -> Result:
    """Return `reader(*arguments)` from a child process. Data passes through pipes only, so none reaches the disk."""
    child = subprocess.run(
        [sys.executable, "-P", "-c", f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as m; m.serve()"],
        input=pickle.dumps((reader, arguments)),
        capture_output=True,
        timeout=_TIMEOUT_SECONDS,
        check=True,
    )
    result = pickle.loads(child.stdout)  # written by serve(), and never the user's file itself
    if isinstance(result, InputError):
        raise result
    return result


def serve() -> None:
    """Run the call that `read_in_subprocess` writes to standard input."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    reader, arguments = pickle.load(sys.stdin.buffer)
    try:
        result = reader(*arguments)
    except InputError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
