"""Fetch the public LoCoMo file once, and use it only if it has the published hash."""

from __future__ import annotations

import hashlib
import os
import sys
from pathlib import Path

from mnemeter.evaluation.datasets.json_files import sha256_of
from mnemeter.files.text import replacing
from mnemeter.model.errors import InvalidInput

LOCOMO_URL = (
    "https://raw.githubusercontent.com/snap-research/locomo/"
    "3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data/locomo10.json"
)
LOCOMO_SHA256 = "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4"
_WAY_OUT = "Set MNEMETER_LOCOMO_URL to a mirror, or fetch locomo10.json yourself and give its path."


def locomo_file() -> Path:
    from platformdirs import user_cache_dir

    folder = os.environ.get("MNEMETER_CACHE") or user_cache_dir("mnemeter", appauthor=False)
    path = Path(folder).expanduser() / "locomo10.json"
    if not path.is_file() or sha256_of([path]) != LOCOMO_SHA256:
        print(f"Downloading LoCoMo (snap-research, CC BY-NC 4.0) to {path} (once)", file=sys.stderr)
        content = _fetch(os.environ.get("MNEMETER_LOCOMO_URL") or LOCOMO_URL)
        with replacing(path) as file:
            file.write(content)
    return path


def _fetch(url: str) -> bytes:
    import httpx

    try:
        response = httpx.get(url, follow_redirects=True, timeout=60)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InvalidInput(
            f"Could not download LoCoMo ({type(error).__name__}: {error}). {_WAY_OUT}"
        ) from error
    if not response.is_success:
        raise InvalidInput(f"Could not download LoCoMo (HTTP {response.status_code}). {_WAY_OUT}")
    if (found := hashlib.sha256(response.content).hexdigest()) != LOCOMO_SHA256:
        raise InvalidInput(
            f"The download is not the published LoCoMo, and was not kept: its sha256 is {found}, "
            f"not {LOCOMO_SHA256}. {_WAY_OUT}"
        )
    return response.content
