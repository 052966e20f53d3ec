//! Picks a port for a child process so that nothing else can take it while the child starts.

use std::io;
use std::net::Ipv4Addr;

use tokio::net::TcpSocket;

/// A loopback port that only a server with `SO_REUSEADDR` or `SO_REUSEPORT` can bind while this is
/// held, and that the kernel gives to nobody who asks for any free one.
#[derive(Debug)]
pub struct ReservedPort {
    pub number: u16,
    _socket: Option<TcpSocket>,
}

impl ReservedPort {
    pub fn new() -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        // Set before the bind, these would let the kernel pick a port that another run has reserved.
        socket.set_reuseport(true)?;
        socket.set_reuseaddr(true)?;
        Ok(Self {
            number: socket.local_addr()?.port(),
            // The BSDs may route connections to a socket that is bound but not listening.
            _socket: cfg!(target_os = "linux").then_some(socket),
        })
    }
}
