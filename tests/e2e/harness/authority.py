"""A CA for test origins."""

import ipaddress
import ssl
import tempfile
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import NameOID


def _name(text):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text[:64])])


def _alternative_name(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


class Authority:
    """`path` is its certificate, as PEM."""

    def __init__(self, folder, name="Test origins"):
        self._name = _name(name)
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._contexts = {}
        self.path = folder / f"{name.replace(' ', '-')}.pem"
        self.path.write_bytes(self._sign(self._name, self._key, x509.BasicConstraints(True, 0)))

    def _sign(self, subject, key, extension, days=2):
        now = datetime.now(timezone.utc)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(),
            now - timedelta(days=7), now + timedelta(days=days))
        certificate = builder.add_extension(extension, True).sign(self._key, hashes.SHA256())
        return certificate.public_bytes(Encoding.PEM)

    def issue(self, host, days=2, common_name_only=False):
        """A key and a certificate that ends in `days`, as PEM."""
        key = ec.generate_private_key(ec.SECP256R1())
        extension = (x509.BasicConstraints(False, None) if common_name_only
                     else x509.SubjectAlternativeName([_alternative_name(host)]))
        return (key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
                + self._sign(_name(host), key, extension, days))

    def server_context(self, host, protocols=(), **options):
        """Returns a new TLS context that presents a certificate from `issue`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if protocols:
            context.set_alpn_protocols(protocols)
        with tempfile.NamedTemporaryFile(dir=self.path.parent, buffering=0) as file:
            file.write(self.issue(host, **options))
            context.load_cert_chain(file.name)
        return context

    def context_for_any_name(self, address, protocols=()):
        """Shows a certificate for the name that the client asks for, or else for `address`."""
        def choose(connection, name, _):
            connection.name_asked = name
            if name:
                if (name, protocols) not in self._contexts:
                    self._contexts[name, protocols] = self.server_context(name, protocols)
                connection.context = self._contexts[name, protocols]

        context = self.server_context(address, protocols)
        context.sni_callback = choose
        return context
