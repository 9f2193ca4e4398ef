"""Which servers a TLS client trusts."""

import ssl
from pathlib import Path


def client_context(authority: Path | None = None) -> ssl.SSLContext:
    """The system's authorities, or the one in this file.

    From Python 3.13 an authority must also state its key's usage, which those made by plain
    `openssl req -x509` and by Strimzi do not. Chains and host names are checked all the same.
    """
    context = ssl.create_default_context(cafile=authority)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
