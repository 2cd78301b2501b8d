"""Joins a Ray cluster, or starts one on this machine that talks to nothing outside it."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from assets.errors import InputError
from assets.extras import import_extra

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Or `uv run` would have Ray copy the project's folder, runs and all, to every worker.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_LOCAL = {
    # Despite its name, this keeps Ray on 127.0.0.1 on every system.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Workers get the command's own priority, and not nearly the lowest.
    "RAY_worker_niceness": "0",
}
_STORE_BYTES = 2**30
_PATIENCE = 10.0


@contextmanager
def connect(address: str, cores: int) -> Iterator[Any]:
    """Yield the module `ray`, connected to `auto`, HOST:PORT or a new `local` cluster of `cores`.

    A connection that the process has already is used as it is, and left open.
    """
    local = address.strip().lower() == "local"
    os.environ.update(_SETTINGS | _LOCAL if local else _SETTINGS)
    ray = import_extra("ray", "ray")
    if ray.is_initialized():
        yield ray
        return
    if local:
        _start(ray, cores)
    else:
        _join(ray, address.strip())
    try:
        yield ray
    finally:
        ray.shutdown()


def _start(ray: Any, cores: int) -> None:
    if not ray.util.get_node_ip_address().startswith(("127.", "::1")):
        raise InputError(
            "Ray was imported before its settings for loopback were made. Call ray.init yourself, "
            "or import it later."
        )
    # With the dashboard and statistics off, this server would still ask for cloud metadata.
    with patch.object(ray._private.node.Node, "start_api_server"):
        ray.init(
            "local",
            num_cpus=cores,
            include_dashboard=False,
            object_store_memory=_STORE_BYTES,
            logging_level=logging.WARNING,
        )


def _join(ray: Any, address: str) -> None:
    try:
        if address != "auto":  # Ray itself would go on trying for minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), _PATIENCE).close()
        ray.init(address, logging_level=logging.WARNING)
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"No Ray cluster at {address!r}. Give local, auto, or the HOST:PORT that "
            f"`ray start --head` printed. {error}"
        ) from error
