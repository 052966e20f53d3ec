//! The keys and credentials that a control plane reads from its folder.

use std::path::Path;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::ClusterError;
use crate::cluster::credentials::new_key;
use crate::cluster::{kubeconfig, random_token, self_signed};

pub const SERVING_CERT: &str = "serving.crt";
pub const SERVING_KEY: &str = "serving.key";
pub const SIGNING_KEY: &str = "service-accounts.key";
pub const VERIFYING_KEY: &str = "service-accounts.pub";
pub const TOKENS: &str = "tokens.csv";
pub const KUBECONFIG: &str = "kubeconfig";

/// Fills `folder` for an API server on `port`, and returns its administrator's client settings.
pub fn write(folder: &Path, port: u16) -> Result<kube::Config, ClusterError> {
    let identity = self_signed(&[]).map_err(ClusterError::preparing("certificates"))?;
    let signing_key = new_key().map_err(ClusterError::preparing("signing key"))?;
    let token = random_token().map_err(ClusterError::preparing("token"))?;
    let server = format!("https://127.0.0.1:{port}");
    for (name, text) in [
        (SERVING_CERT, identity.cert_pem),
        (SERVING_KEY, identity.key_pem),
        (SIGNING_KEY, signing_key.serialize_pem()),
        (VERIFYING_KEY, signing_key.public_key_pem()),
        (
            TOKENS,
            format!("{token},rollcheck,rollcheck,system:masters\n"),
        ),
        (KUBECONFIG, kubeconfig(&server, &identity.ca_pem, &token)),
    ] {
        std::fs::write(folder.join(name), text).map_err(ClusterError::preparing(name))?;
    }

    let ca = CertificateDer::from_pem_slice(identity.ca_pem.as_bytes())
        .map_err(ClusterError::preparing("certificates"))?;
    let mut config = kube::Config::new(server.parse().map_err(ClusterError::preparing("address"))?);
    config.root_cert = Some(vec![ca.to_vec()]);
    config.auth_info.token = Some(token.into());
    config.default_retry = false;
    Ok(config)
}
