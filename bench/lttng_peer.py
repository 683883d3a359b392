"""A private LTTng session, for its tracepoints to be measured in."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import Unavailable, output_of

NOBODY = 65534


@contextmanager
def without_lttng_leftovers() -> Iterator[None]:
    """LTTng's daemon and library make files in /dev/shm to wait on, and never remove them."""
    wait_files = partial(Path("/dev/shm").glob, "lttng-ust-wait-*")
    before = set(wait_files())
    try:
        yield
    finally:
        for path in set(wait_files()) - before:
            if path.stat().st_uid == (os.geteuid() or NOBODY):
                path.unlink()


@contextmanager
def lttng_session(home: Path) -> Iterator[list[str]]:
    """A session daemon of our own that records bench:hit. Yields the prefix of its commands."""
    # Root's daemon would be the whole machine's.
    as_user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    prefix = [*(as_user if os.geteuid() == 0 else []), "env", f"LTTNG_HOME={home}"]
    home.chmod(0o777)
    lttng = [*prefix, "lttng", "--no-sessiond"]
    with subprocess.Popen([*prefix, "lttng-sessiond", "--no-kernel", "--quiet"]) as daemon:
        try:
            while subprocess.run([*lttng, "list"], capture_output=True).returncode != 0:
                if daemon.poll() is not None:
                    raise Unavailable("needs lttng-sessiond to start")
                time.sleep(0.1)
            output_of([*lttng, "create", "bench", f"--output={home}/trace"])
            output_of([*lttng, "enable-channel", "-u", "--subbuf-size=8M", "--num-subbuf=8", "big"])
            output_of([*lttng, "enable-event", "-u", "--channel=big", "bench:hit"])
            output_of([*lttng, "start"])
            yield prefix
            if "discarded" in output_of([*lttng, "stop"]):
                raise RuntimeError("LTTng lost events")
        finally:
            daemon.terminate()
