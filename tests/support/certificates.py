"""A private certificate authority, made afresh for a test."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM


class Authority:
    """Its certificate is in `file`."""

    def __init__(self, file):
        self.file, self._key = file, ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string(f"CN=Authority of {file.stem}")
        file.write_bytes(self._signed(self._name, self._key, x509.BasicConstraints(True, None), 1))

    def server(self, address="127.0.0.1", days=1):
        """What a server at that address needs. Its certificate ends in so many days."""
        key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Git host")
        addresses = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (file := self.file.with_suffix(".server")).write_bytes(self._signed(name, key, addresses, days) + private)
        (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file)
        return context

    def _signed(self, name, key, extension, days):
        now, serial = datetime.now(UTC), x509.random_serial_number()
        span = now - timedelta(days=7), now + timedelta(days=days)
        builder = x509.CertificateBuilder(self._name, name, key.public_key(), serial, *span)
        return builder.add_extension(extension, True).sign(self._key, hashes.SHA256()).public_bytes(_PEM)
