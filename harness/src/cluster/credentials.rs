//! Throwaway certificates, and the kubeconfig that trusts them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use serde_json::json;

/// A server's certificate and key, and the authority that its clients must trust.
#[derive(Clone)]
#[expect(clippy::struct_field_names, reason = "the suffix is the encoding")]
pub struct Identity {
    pub ca_pem: String,
    pub cert_pem: String,
    pub key_pem: String,
}

/// The cryptography behind all of our TLS.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, which nothing here needs"
)]
pub fn crypto_provider() -> rustls::crypto::CryptoProvider {
    let mut provider = rustls::crypto::ring::default_provider();
    // The crate's first choice takes a millisecond on each side of each new connection.
    provider
        .kx_groups
        .sort_by_key(|group| group.name() != rustls::NamedGroup::X25519);
    provider
}

/// For the clients that take no provider of their own.
pub fn install_crypto_provider() {
    let _ = crypto_provider().install_default();
}

/// On P-256, whose handshakes cost a fraction of those on the crate's default curve.
pub fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

/// Makes a new ECDSA authority, and a certificate from it for 127.0.0.1, localhost and `more`.
pub fn self_signed(more: &[String]) -> Result<Identity, rcgen::Error> {
    let mut ca = CertificateParams::default();
    ca.distinguished_name
        .push(DnType::CommonName, "rollcheck CA");
    ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let ca = CertifiedIssuer::self_signed(ca, new_key()?)?;

    let loopback = ["127.0.0.1".to_owned(), "localhost".to_owned()];
    let mut leaf = CertificateParams::new([&loopback, more].concat())?;
    leaf.distinguished_name
        .push(DnType::CommonName, "rollcheck");
    leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Python's strict verification asks for it.
    leaf.use_authority_key_identifier_extension = true;
    let key = new_key()?;
    Ok(Identity {
        ca_pem: ca.pem(),
        cert_pem: leaf.signed_by(&key, &ca)?.pem(),
        key_pem: key.serialize_pem(),
    })
}

/// The text of a kubeconfig file for one server and one bearer token.
pub fn kubeconfig(server: &str, ca_pem: &str, token: &str) -> String {
    let name = "rollcheck";
    let cluster =
        json!({ "server": server, "certificate-authority-data": STANDARD.encode(ca_pem) });
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{ "name": name, "cluster": cluster }],
        "users": [{ "name": name, "user": { "token": token } }],
        "contexts": [{ "name": name, "context": { "cluster": name, "user": name } }],
        "current-context": name,
    });
    format!("{config:#}\n")
}

/// Other local users can reach our ports, so a token must be beyond guessing.
pub fn random_token() -> Result<String, rustls::Error> {
    let mut bytes = [0; 32];
    crypto_provider().secure_random.fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}
