"""Prints, as JSON, the options with which `pip install` reaches its indexes.

The argument is `sys.prefix` of the user's Python, whose own pip.conf then applies.
"""

import importlib
import json
import os
import sys

# `pip config list` shows neither the defaults nor which of several settings wins, so pip's own parser is used.
commands = importlib.import_module("pip._internal.commands")
sys.prefix = sys.argv[1]
parser = commands.create_command("install").parser
options, _ = parser.parse_args([])


def make_absolute(location: str) -> str:
    """Resolves a path against the user's directory. A URL is returned unchanged."""
    return location if "://" in location else os.path.abspath(os.path.expanduser(location))


find_links = [make_absolute(location) for location in options.find_links]
certificate = options.cert or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
settings = {
    "index_url": make_absolute(options.index_url),
    "default_index_url": parser.defaults["index_url"],
    "extra_index_urls": [make_absolute(url) for url in options.extra_index_urls],
    "no_index": bool(options.no_index),
    # pip ignores a missing directory, and uv fails on it.
    "find_links": [location for location in find_links if "://" in location or os.path.exists(location)],
    "trusted_hosts": options.trusted_hosts,
    "certificate": make_absolute(certificate) if certificate else None,
    "client_certificate": make_absolute(options.client_cert) if options.client_cert else None,
    "proxy": options.proxy or None,
    "timeout_seconds": options.timeout,
    "retries": options.retries,
    "is_keyring_enabled": getattr(options, "keyring_provider", "auto") != "disabled",
}
json.dump(settings, sys.stdout)
