//! A stand-in on loopback for the official downloads.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt::Write;
use std::sync::Arc;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use sha2::{Digest, Sha256, Sha512};
use tokio::net::TcpListener;

use crate::cluster::binaries::host::Downloads;

/// Serves envtest archives of 1.29.0, 1.30.0, 1.30.3 and a prerelease, and release binaries of
/// 1.30.3 and 1.30.9. Each program's content says where it came from.
pub struct Mock {
    url: String,
    pub files: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    pub requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mock = Self {
            files: Arc::new(Mutex::new(files(&url))),
            requests: Arc::default(),
            url,
        };
        let (files, requests) = (Arc::clone(&mock.files), Arc::clone(&mock.requests));
        let service = service_fn(move |request: http::Request<_>| {
            let path = request.uri().path();
            requests.lock().push(path.to_owned());
            let file = files.lock().get(path).cloned();
            let response = http::Response::builder().status(if file.is_some() { 200 } else { 404 });
            let response = response.body(Full::new(Bytes::from(file.unwrap_or_default())));
            async { Ok::<_, Infallible>(response.unwrap()) }
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()),
                );
            }
        });
        mock
    }

    pub fn downloads(&self) -> Downloads {
        Downloads {
            index: format!("{}/index", self.url),
            releases: self.url.clone(),
            client: || reqwest::Client::builder().no_proxy().tls_certs_only([]),
        }
    }
}

fn files(url: &str) -> HashMap<String, Vec<u8>> {
    let mut files = HashMap::new();
    let mut index = "releases:\n".to_owned();
    for version in ["1.30.0", "1.31.0-alpha.1", "1.30.3", "1.29.0"] {
        writeln!(index, "  v{version}:").unwrap();
        let archive = archive(version);
        let hash = hex::encode(Sha512::digest(&archive));
        for os in ["darwin", "linux"] {
            let name = format!("envtest-v{version}-{os}-amd64.tar.gz");
            writeln!(
                index,
                "    {name}:\n      hash: {hash}\n      selfLink: {url}/{name}"
            )
            .unwrap();
            files.insert(format!("/{name}"), archive.clone());
        }
    }
    files.insert("/index".to_owned(), index.into());
    for version in ["1.30.3", "1.30.9"] {
        for name in ["kube-apiserver", "kube-controller-manager"] {
            let path = format!("/v{version}/bin/linux/amd64/{name}");
            let content = format!("{name} of release {version}");
            files.insert(
                format!("{path}.sha256"),
                hex::encode(Sha256::digest(&content)).into(),
            );
            files.insert(path, content.into());
        }
    }
    files
}

fn archive(version: &str) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for name in ["etcd", "kubectl", "kube-apiserver"] {
        let content = format!("{name} of archive {version}");
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(
            &mut header,
            format!("controller-tools/envtest/{name}"),
            content.as_bytes(),
        )
        .unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}
