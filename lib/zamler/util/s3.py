"""Access to S3 and compatible stores through pyarrow, configured by the properties of Hadoop's S3A connector."""

import functools
import json
import os
from typing import Any

from pyarrow import fs

# Contains the `fs.s3a.` properties as JSON, without that prefix. The lake sets it for the driver and the workers.
PROPERTIES_VARIABLE = "ZAMLER_S3A_PROPERTIES"
SCHEMES = ("s3", "s3a")
CREDENTIAL_OPTIONS = {"access.key": "access_key", "secret.key": "secret_key", "session.token": "session_token"}
PROPERTY_NAMES = (*CREDENTIAL_OPTIONS, "endpoint", "endpoint.region", "connection.ssl.enabled")
_DEFAULT_REGION = "us-east-1"


def has_uri(text: str) -> bool:
    """Return whether `text` contains an S3 URI."""
    return any(f"{scheme}://" in text for scheme in SCHEMES)


def connect_filesystem(bucket: str) -> fs.FileSystem:
    """Return the cached file system for `bucket` and the current value of `PROPERTIES_VARIABLE`."""
    return _create_filesystem(bucket, os.environ.get(PROPERTIES_VARIABLE, "{}"))


def get_options(bucket: str, properties: dict[str, str]) -> dict[str, Any]:
    """Translate S3A `properties` to arguments of `S3FileSystem`. Those of `bucket` override the general ones."""
    values = {name: properties.get(f"bucket.{bucket}.{name}") or properties.get(name, "") for name in PROPERTY_NAMES}
    options = {option: values[name] for name, option in CREDENTIAL_OPTIONS.items()}
    scheme, _, host = values["endpoint"].rstrip("/").rpartition("://")
    options["endpoint_override"] = host
    options["scheme"] = scheme or ("http" if values["connection.ssl.enabled"].lower() == "false" else "https")
    options["region"] = values["endpoint.region"] or (_DEFAULT_REGION if host and "amazonaws.com" not in host else "")
    return {option: value for option, value in options.items() if value}


@functools.cache
def _create_filesystem(bucket: str, properties_json: str) -> fs.FileSystem:
    options = get_options(bucket, json.loads(properties_json))
    if "region" not in options:
        options["region"] = fs.resolve_s3_region(bucket)
    return fs.S3FileSystem(**options)
