"""Ed25519 signatures in DSSE envelopes."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import Error
from securesystemslib.signer import CryptoSigner

from theformalera.project.problems import UsageError
from theformalera.tools.certificates.statement import Damaged, Json

PAYLOAD_TYPE = "application/vnd.in-toto+json"
Key = Ed25519PrivateKey | Ed25519PublicKey
_LARGEST_KEY = 2**16
_HOW = "make one with `openssl genpkey -algorithm ed25519 -out key.pem`"


def _parse(data: bytes) -> Any:
    for private in (serialization.load_pem_private_key, serialization.load_ssh_private_key):
        with suppress(ValueError, UnsupportedAlgorithm):
            return private(data, None)
    for public in (serialization.load_pem_public_key, serialization.load_ssh_public_key):
        with suppress(ValueError, UnsupportedAlgorithm):
            return public(data)
    return None


def read_key(path: Path, to_sign: bool) -> Key:
    """Read a key in PEM or OpenSSH form. A private one can verify too."""
    try:
        with open(path, "rb") as file:
            key = _parse(file.read(_LARGEST_KEY))
    except OSError as error:
        raise UsageError(f"--key {path}: {error.strerror}") from None
    except TypeError:
        raise UsageError(f"--key {path}: the key has a passphrase; give a copy with none") from None
    if not isinstance(key, Ed25519PrivateKey | Ed25519PublicKey):
        raise UsageError(f"--key {path}: this is not an Ed25519 key in PEM or OpenSSH form; {_HOW}")
    if to_sign and isinstance(key, Ed25519PublicKey):
        raise UsageError(f"--key {path}: this is a public key, and signing needs the private one")
    return key


def sign(payload: bytes, key: Key) -> Json:
    envelope = Envelope(payload, PAYLOAD_TYPE, {})
    assert isinstance(key, Ed25519PrivateKey)
    envelope.sign(CryptoSigner(key))
    return dict(envelope.to_dict())


def open_envelope(document: Json) -> Envelope:
    try:
        # In DSSE a keyid is an optional hint, but the library wants a different one on each.
        signatures = [
            {"keyid": str(position), "sig": signature["sig"]}
            for position, signature in enumerate(document["signatures"])
        ]
        envelope = Envelope.from_dict({**document, "signatures": signatures})
    except (KeyError, TypeError, ValueError, AttributeError, Error) as error:
        raise Damaged(f"its DSSE envelope cannot be read ({error!r})") from None
    if envelope.payload_type != PAYLOAD_TYPE:
        raise Damaged(f"its envelope's payloadType is not {PAYLOAD_TYPE}")
    return envelope


def is_signed_by(envelope: Envelope, key: Key) -> bool:
    public = key.public_key() if isinstance(key, Ed25519PrivateKey) else key
    for signature in envelope.signatures.values():
        with suppress(InvalidSignature):
            public.verify(bytes.fromhex(signature.signature), envelope.pae())
            return True
    return False
