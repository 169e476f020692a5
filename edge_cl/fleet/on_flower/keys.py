"""The fleet's own certificate authority, the link's certificate and the nodes' keys."""

import ipaddress
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP384R1())


def private_text(key: ec.EllipticCurvePrivateKey, form: PrivateFormat = PrivateFormat.PKCS8) -> str:
    return key.private_bytes(Encoding.PEM, form, NoEncryption()).decode()


def certify_link(folder: Path, address: str) -> None:
    """Write link.pem and link.key for this address. The authority is made once, so invitations stay good."""
    if not (folder / "authority.pem").exists():
        key = new_key()
        (folder / "authority.key").write_text(private_text(key))
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)  # Signs certificates only.
        draft = _draft("edge-cl fleet", key).add_extension(x509.BasicConstraints(True, 0), True)
        _sign(draft.add_extension(usage, True), key, folder / "authority.pem")
    authority = serialization.load_pem_private_key((folder / "authority.key").read_bytes(), None)
    key = new_key()
    (folder / "link.key").write_text(private_text(key))
    names = x509.SubjectAlternativeName([_host("127.0.0.1"), _host(address)])
    draft = _draft("edge-cl link", key).add_extension(names, False)
    _sign(draft, cast(ec.EllipticCurvePrivateKey, authority), folder / "link.pem")


def _draft(name: str, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    return x509.CertificateBuilder(
        issuer_name=x509.Name.from_rfc4514_string("CN=edge-cl fleet"),
        subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=datetime(2000, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(2100, 1, 1, tzinfo=UTC),
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)


def _sign(draft: x509.CertificateBuilder, authority: ec.EllipticCurvePrivateKey, path: Path) -> None:
    draft = draft.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()), False)
    path.write_bytes(draft.sign(authority, hashes.SHA384()).public_bytes(Encoding.PEM))


def _host(address: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(address))
    except ValueError:
        return x509.DNSName(address)
