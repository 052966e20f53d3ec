//! Lets a client on another network reach a port on loopback.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpSocket, TcpStream};
use tokio_util::task::AbortOnDropHandle;

pub struct Relay {
    pub address: SocketAddrV4,
    _server: AbortOnDropHandle<()>,
}

impl Relay {
    /// Listens on a free port of `host` alone.
    pub fn start(host: Ipv4Addr, target: u16) -> io::Result<Self> {
        Self::serve(TcpSocket::new_v4()?, host, target)
    }

    /// The same, for the address of a bridge that comes up only with its first container.
    pub fn start_early(host: Ipv4Addr, target: u16) -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&socket).set_freebind_v4(true)?;
        Self::serve(socket, host, target)
    }

    fn serve(socket: TcpSocket, host: Ipv4Addr, target: u16) -> io::Result<Self> {
        socket.bind((host, 0).into())?;
        let listener = socket.listen(1024)?;
        let address = SocketAddrV4::new(host, listener.local_addr()?.port());
        let serve = async move {
            loop {
                match listener.accept().await {
                    Ok((client, _)) => drop(tokio::spawn(pass_on(client, target))),
                    Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
                }
            }
        };
        Ok(Self {
            address,
            _server: AbortOnDropHandle::new(tokio::spawn(serve)),
        })
    }
}

async fn pass_on(mut client: TcpStream, target: u16) -> io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, target)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}
