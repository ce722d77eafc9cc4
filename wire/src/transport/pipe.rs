//! Reads and writes Unix pipes with as few system calls and wake-ups as possible.
//!
//! Tokio's reader follows each successful read with another one that returns `EAGAIN`. Those extra
//! reads are a quarter of the system calls for forwarding a small message. For a large message, the
//! main cost is that the reader and the writer wake each other whenever the pipe fills, so the
//! pipe's buffer is enlarged.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::unix::pipe::Sender;

/// The initial capacity of a pipe.
const DEFAULT_PIPE_BYTES: usize = 64 * 1024;

/// Enlarges a pipe's buffer, but only after it has filled once, because Linux limits the pipe
/// memory of each user.
#[derive(Default)]
struct PipeResizer {
    has_tried: bool,
}

impl PipeResizer {
    fn record_transfer(&mut self, bytes: usize, _pipe: impl AsFd) {
        if bytes >= DEFAULT_PIPE_BYTES && !self.has_tried {
            self.has_tried = true;
            // 1 MiB is the maximum without privileges. If the call fails, the pipe is only slower.
            #[cfg(target_os = "linux")]
            let _ = rustix::pipe::fcntl_setpipe_size(_pipe, 1024 * 1024);
        }
    }
}

pub struct PipeReader(AsyncFd<OwnedFd>, PipeResizer);

impl PipeReader {
    pub fn new(pipe: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        // SAFETY: the descriptor is owned, so it stays open and the same for as long as it is
        // registered.
        Ok(Self(
            unsafe { AsyncFd::register_with_interest(pipe, Interest::READABLE) }?,
            PipeResizer::default(),
        ))
    }
}

impl AsyncRead for PipeReader {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self(pipe, resizer) = self.get_mut();
        loop {
            let mut readiness = ready!(pipe.poll_read_ready(context))?;
            // SAFETY: `read` only writes to the unfilled part, and never de-initializes a byte.
            let unfilled = unsafe { buffer.unfilled_mut() };
            let attempt = readiness.try_io(|pipe| {
                let (filled, rest) = rustix::io::read(pipe, &mut *unfilled)?;
                Ok((filled.len(), rest.len()))
            });
            let Ok(read_result) = attempt else { continue };
            let (length, unfilled_length) = read_result?;
            resizer.record_transfer(length, pipe.get_ref());

            // A short read has emptied the pipe, so new data will raise a new readiness event.
            if length > 0 && unfilled_length > 0 {
                readiness.clear_ready();
            }

            // SAFETY: `read` has just initialized `length` bytes.
            unsafe { buffer.assume_init(length) };
            buffer.advance(length);
            return Poll::Ready(Ok(()));
        }
    }
}

pub struct PipeWriter(Sender, PipeResizer);

impl PipeWriter {
    pub fn new(pipe: OwnedFd) -> io::Result<Self> {
        Ok(Self(Sender::from_owned_fd(pipe)?, PipeResizer::default()))
    }
}

impl AsyncWrite for PipeWriter {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self(pipe, resizer) = self.get_mut();
        resizer.record_transfer(bytes.len(), &*pipe);
        Pin::new(pipe).poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().0).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().0).poll_shutdown(context)
    }
}
