//! Stands between the controller and the API server: it sees every request, and changes nothing
//! that no fault names.

mod account;
mod exchange;
mod fault;
mod forward;
mod gate;
mod reply;
mod session;
mod target;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::HashMap;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

pub use account::Account;
pub use fault::{BodyTest, Fault, FaultEffect, Pattern};
pub use gate::{Gate, Sink};
pub use session::Session;
pub use watch::{Ending, Impairment, WatchTarget, Watches};

use crate::cluster::{
    Api, ApiError, Identity, crypto_provider, kubeconfig, random_token, self_signed,
};
use crate::history::Actor;
use crate::tenant::Tenant;

#[derive(Debug, thiserror::Error)]
pub enum ProxyError {
    #[error("could not make the proxy's certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("could not read the proxy's certificate: {0}")]
    Pem(#[from] rustls::pki_types::pem::Error),
    #[error("could not set up TLS for the proxy: {0}")]
    Tls(#[from] rustls::Error),
    #[error("the proxy could not listen on 127.0.0.1: {0}")]
    Listen(#[from] io::Error),
}

pub struct Proxy {
    shared: Arc<Shared>,
    url: String,
    ca_pem: String,
    _server: AbortOnDropHandle<()>,
}

/// What every request looks at.
struct Shared {
    api: Api,
    /// The controller's, unless it is an administrator.
    account: Option<Arc<Account>>,
    /// Whose objects alone may be written to, in a cluster that holds others' too.
    confinement: Option<Arc<Tenant>>,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    gates: Mutex<HashMap<String, Arc<Gate>>>,
    watches: Watches,
}

impl Shared {
    async fn send(
        &self,
        session: &Session,
        request: http::Request<kube::client::Body>,
    ) -> Result<http::Response<kube::client::Body>, ApiError> {
        match &self.account {
            Some(account) if session.actor == Actor::Controller => account.send(request).await,
            _ => self.api.send(request).await,
        }
    }

    fn gate(&self, lane: &str) -> Option<Arc<Gate>> {
        self.gates.lock().get(lane).cloned()
    }
}

impl Proxy {
    pub async fn start(
        api: Api,
        account: Option<Arc<Account>>,
        confinement: Option<Arc<Tenant>>,
    ) -> Result<Self, ProxyError> {
        let identity = self_signed(&[])?;
        let acceptor = acceptor(&identity)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let shared = Arc::new(Shared {
            api,
            account,
            confinement,
            sessions: Mutex::default(),
            gates: Mutex::default(),
            watches: Watches::default(),
        });
        Ok(Self {
            url: format!("https://{}", listener.local_addr()?),
            ca_pem: identity.ca_pem,
            _server: AbortOnDropHandle::new(tokio::spawn(serve(
                listener,
                acceptor,
                Arc::clone(&shared),
            ))),
            shared,
        })
    }

    /// Lets one start of a program in, under a token of its own.
    pub fn admit(&self, actor: Actor) -> Result<Arc<Session>, ProxyError> {
        let session = Arc::new(Session::new(actor, random_token()?));
        self.shared
            .sessions
            .lock()
            .insert(session.token.clone(), Arc::clone(&session));
        Ok(session)
    }

    pub fn kubeconfig(&self, session: &Session) -> String {
        kubeconfig(&self.url, &self.ca_pem, &session.token)
    }

    /// Shuts a stopped program out. Its forwarded writes land first, and its held ones never do.
    pub async fn revoke(&self, session: &Session) {
        self.shared.sessions.lock().remove(&session.token);
        session.end().await;
        // Its successor would otherwise wait for these to run out.
        for lease in session.leases() {
            let _ = self
                .shared
                .api
                .delete(&lease, &serde_json::Value::Null)
                .await;
        }
    }

    /// Reports the requests in a lane's namespace to `sink`, until `close_lane`.
    pub fn open_lane(&self, lane: &str, sink: Sink) -> Arc<Gate> {
        let gate = Arc::new(Gate::new(sink));
        self.shared
            .gates
            .lock()
            .insert(lane.to_owned(), Arc::clone(&gate));
        gate
    }

    pub fn close_lane(&self, lane: &str) {
        if let Some(gate) = self.shared.gates.lock().remove(lane) {
            gate.heal();
        }
    }

    /// When any program that runs was last filling its caches, as part of its start.
    pub fn last_filling(&self, patience: std::time::Duration) -> Option<tokio::time::Instant> {
        let sessions = self.shared.sessions.lock();
        let programs = sessions.values().filter(|one| !one.actor.is_outside());
        programs.filter_map(|one| one.last_filling(patience)).max()
    }

    pub fn watches(&self) -> &Watches {
        &self.shared.watches
    }
}

fn acceptor(identity: &Identity) -> Result<TlsAcceptor, ProxyError> {
    let chain = vec![CertificateDer::from_pem_slice(
        identity.cert_pem.as_bytes(),
    )?];
    let key = PrivateKeyDer::from_pem_slice(identity.key_pem.as_bytes())?;
    let mut provider = crypto_provider();
    // A server would ask each client to begin again on this slow curve, whatever the order.
    provider
        .kx_groups
        .retain(|group| group.name() != rustls::NamedGroup::secp384r1);
    let config = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    Ok(Arc::new(config).into())
}

async fn serve(listener: TcpListener, acceptor: TlsAcceptor, shared: Arc<Shared>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely, until some connection closes.
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            continue;
        };
        let (acceptor, shared) = (acceptor.clone(), Arc::clone(&shared));
        tokio::spawn(async move {
            stream.set_nodelay(true).ok()?;
            let stream = TokioIo::new(acceptor.accept(stream).await.ok()?);
            let service = service_fn(|request| forward::handle(Arc::clone(&shared), request));
            http1::Builder::new()
                .serve_connection(stream, service)
                .with_upgrades()
                .await
                .ok()
        });
    }
}
