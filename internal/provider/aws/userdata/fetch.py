"""A cloud-init part handler that fetches the real user data from AWS Secrets Manager."""

from __future__ import annotations

import base64
import gzip
import hashlib
import hmac
import json
import os
import shlex
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

SETTINGS = "text/x-bulkhead-secret"
ATTEMPTS = 40

# Read by cloud-init, which rebuilds its configuration from the parts at every boot.
handler_version = 2
frequency = "always"

settings: dict[str, Any] = {}


def list_types() -> list[str]:
    return [SETTINGS]


def handle_part(cloud: Any, ctype: str, _name: str, payload: str, when: str) -> None:
    if ctype == SETTINGS:
        settings.update(json.loads(payload))
    # Handlers end in the order of their registration. By now the built-in one has
    # written its empty cloud-config, which would otherwise overwrite the real one.
    elif ctype == "__end__":
        try:
            consume(cloud, load(cloud.get_ipath_cur() + "/bulkhead-user-data.gz"), when)
        except Exception as error:
            fail_boot(cloud, f"Bulkhead could not load this node's user data: {error}")


def consume(cloud: Any, data: bytes, when: str) -> None:
    """Give data to cloud-init's own handlers, so that every format works, Jinja included, without a restart."""
    from cloudinit import stages

    init = stages.Init()
    init.datasource = cloud.datasource
    init._do_handlers(cloud.datasource.ud_proc.process(data), init._default_handlers(), when)


def fail_boot(cloud: Any, message: str) -> None:
    """Leave a script that fails. cloud-init only logs a handler's exception, and reports success."""
    folder = cloud.get_ipath_cur("scripts")
    os.makedirs(folder, exist_ok=True)
    with open(os.open(folder + "/bulkhead-failed", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o700), "w") as script:
        script.write(f"#!/bin/sh\necho {shlex.quote(message)} >&2\nexit 1\n")


def load(copy: str) -> bytes:
    """Return the user data. A copy serves later boots, when the secrets are gone."""
    if not os.path.exists(copy):
        packed = fetch()
        with open(os.open(copy + ".new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(packed)
            file.flush()
            os.fsync(file.fileno())
        os.replace(copy + ".new", copy)
    with gzip.open(copy) as unpacked:
        return unpacked.read()


def fetch() -> bytes:
    """Try for about ten minutes: routes, credentials and new secrets all arrive late at times."""
    reason = ""
    for attempt in range(ATTEMPTS):
        try:
            keys = credentials(settings["metadata"])
            names = [f"{settings['prefix']}-{n}" for n in range(settings["parts"])]
            packed = b"".join(secret(keys, name) for name in names)
            gzip.decompress(packed)
            return packed
        except urllib.error.HTTPError as error:
            # Other fields of a reply may echo the signed request, session token included.
            reason = f"{error.url} answered {error.code} {error_type(error)}"
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
        print(f"Bulkhead: fetching user data: {reason}", flush=True)
        time.sleep(min(2**attempt, 15))
    raise RuntimeError(f"{reason}; check the instance profile, and the route to Secrets Manager")


def error_type(error: urllib.error.HTTPError) -> str:
    try:
        return str(json.load(error)["__type"])
    except Exception:
        return str(error.reason)


def credentials(service: str) -> dict[str, str]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(method: str, path: str, headers: dict[str, str]) -> str:
        request = urllib.request.Request(f"{service}/latest/{path}", method=method, headers=headers)
        with direct.open(request, timeout=5) as reply:
            return str(reply.read().decode())

    session = {"X-aws-ec2-metadata-token": ask("PUT", "api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "300"})}
    roles = "meta-data/iam/security-credentials/"
    role = ask("GET", roles, session).split()[0]
    return dict(json.loads(ask("GET", roles + role, session)))


def secret(keys: dict[str, str], name: str) -> bytes:
    body = json.dumps({"SecretId": name}).encode()
    headers = {
        "content-type": "application/x-amz-json-1.1",
        "host": urllib.parse.urlsplit(settings["secrets"]).netloc,
        "x-amz-date": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()),
        "x-amz-security-token": keys["Token"],
        "x-amz-target": "secretsmanager.GetSecretValue",
    }
    headers["authorization"] = authorization(keys, settings["region"], headers, body)
    request = urllib.request.Request(settings["secrets"] + "/", data=body, headers=headers)
    with urllib.request.urlopen(request, timeout=15) as reply:
        return base64.b64decode(json.load(reply)["SecretBinary"])


def authorization(keys: dict[str, str], region: str, headers: dict[str, str], body: bytes) -> str:
    """Sign a POST to "/" with Signature Version 4. Header names must be in lower case."""
    names = sorted(headers)
    lines = [f"{name}:{headers[name]}" for name in names]
    request = "\n".join(["POST", "/", "", *lines, "", ";".join(names), hashlib.sha256(body).hexdigest()])
    stamp = headers["x-amz-date"]
    scope = [stamp[:8], region, "secretsmanager", "aws4_request"]
    claim = "\n".join(["AWS4-HMAC-SHA256", stamp, "/".join(scope), hashlib.sha256(request.encode()).hexdigest()])
    digest = ("AWS4" + keys["SecretAccessKey"]).encode()
    for text in [*scope, claim]:
        digest = hmac.new(digest, text.encode(), hashlib.sha256).digest()
    return (
        f"AWS4-HMAC-SHA256 Credential={keys['AccessKeyId']}/{'/'.join(scope)}, "
        f"SignedHeaders={';'.join(names)}, Signature={digest.hex()}"
    )
