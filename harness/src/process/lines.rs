//! Turns a child's pipe into lines of bounded length.

use std::os::fd::AsFd;

use tokio::io::{AsyncRead, AsyncReadExt};

/// The rest of a longer line is dropped.
pub const LONGEST_LINE: usize = 8 * 1024;

/// The most that a pipe can hold unless its owner is privileged.
const LARGEST_PIPE: usize = 1024 * 1024;

/// One non-blocking output pipe of a child.
pub struct Lines<R> {
    pipe: Option<R>,
    buffer: Vec<u8>,
    line: Vec<u8>,
}

impl<R: AsyncRead + AsFd + Unpin> Lines<R> {
    pub fn new(pipe: Option<R>) -> Self {
        Self {
            pipe,
            buffer: vec![0; 16 * 1024],
            line: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    /// Waits for more output and hands on the lines that it completes. Cancel-safe.
    pub async fn read(&mut self, on_line: &impl Fn(String)) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.read(&mut self.buffer).await {
            Ok(0) | Err(_) => {
                self.pipe = None;
                self.flush(on_line);
            }
            Ok(length) => self.split(length, on_line),
        }
    }

    /// Hands on all that is in the pipe now, without waiting for its other writers to close it.
    pub fn drain(&mut self, on_line: &impl Fn(String)) {
        let mut total = 0;
        // Ask the kernel itself: the runtime may not have heard yet that the pipe is readable.
        while total < LARGEST_PIPE
            && let Some(pipe) = &self.pipe
            && let Ok(length @ 1..) = rustix::io::read(pipe, &mut self.buffer[..])
        {
            total += length;
            self.split(length, on_line);
        }
        self.flush(on_line);
    }

    fn split(&mut self, length: usize, on_line: &impl Fn(String)) {
        for piece in self.buffer[..length].split_inclusive(|&byte| byte == b'\n') {
            let ended = piece.strip_suffix(b"\n");
            let text = ended.unwrap_or(piece);
            let room = LONGEST_LINE - self.line.len();
            self.line.extend_from_slice(&text[..text.len().min(room)]);
            if ended.is_some() {
                on_line(take_text(&mut self.line));
            }
        }
    }

    fn flush(&mut self, on_line: &impl Fn(String)) {
        if !self.line.is_empty() {
            on_line(take_text(&mut self.line));
        }
    }
}

fn take_text(line: &mut Vec<u8>) -> String {
    let text = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)).into_owned();
    line.clear();
    text
}
