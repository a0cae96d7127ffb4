"""Models that are named "hf://owner/name/file"."""

import glob
from pathlib import Path

from ._errors import InvalidArgumentError, NotFoundError, UnsupportedError

PREFIX = "hf://"


def download(address: str) -> Path:
    """The file or folder in the hub's cache, with the files of weights that are named after it."""
    parts = address.removeprefix(PREFIX).rstrip("/").split("/", 2)
    if len(parts) < 3 or not all(parts):
        raise InvalidArgumentError(
            f"'{address}' is not of the form {PREFIX}owner/name[@revision]/file"
        )
    owner, (name, _, revision), file = parts[0], parts[1].partition("@"), parts[2]
    try:
        from huggingface_hub import snapshot_download
    except ImportError as error:
        raise UnsupportedError(
            f"loading from {PREFIX} needs the package huggingface_hub"
        ) from error
    patterns = [glob.escape(file) + end for end in ("", "?data*", "/*")]
    try:
        folder = snapshot_download(
            f"{owner}/{name}", revision=revision or None, allow_patterns=patterns
        )
    except (OSError, ValueError) as error:
        raise NotFoundError(f"cannot fetch '{address}': {error}") from error
    if not (path := Path(folder, file)).exists():
        raise NotFoundError(f"{owner}/{name} has no file '{file}'")
    return path
