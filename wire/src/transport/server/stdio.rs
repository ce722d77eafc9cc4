//! The server side of stdio.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};

use super::dispatch::Dispatcher;
use super::outbound_queue::{OutboundMessage, OutboundSender};
use super::peer::Peer;
use super::service::Service;
use crate::Frame;
use crate::transport::lines::{Line, LineReader, push_line, write_queue};

/// How long requests in flight may take to finish once the input has ended.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Serves one client until its input ends.
pub async fn serve<S: Service>(
    service: Arc<S>,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> io::Result<()> {
    serve_until(service, input, output, std::future::pending()).await
}

/// Serves one client until its input ends or `stop` resolves, and then lets its requests finish.
pub async fn serve_until<S: Service>(
    service: Arc<S>,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Send + Unpin + 'static,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let peer = Arc::new(Peer::default());
    let (outbound, queue) = OutboundSender::new();
    peer.set_standalone_stream(outbound.clone());
    let writer = tokio::spawn(write_queue(
        queue,
        output,
        |buffer, message: OutboundMessage| push_line(buffer, &message.bytes),
    ));

    let mut lines = LineReader::new(input);
    let dispatcher = Dispatcher {
        service: &service,
        peer: &peer,
        outbound: &outbound,
        headers: None,
        frame_length: 0,
    };
    let read_loop = async {
        while let Some(Line::Complete(line) | Line::Unterminated(line)) = lines.next_line().await? {
            if !line.trim_ascii().is_empty() {
                Dispatcher {
                    frame_length: line.len(),
                    ..dispatcher
                }
                .dispatch_frame(Frame::parse(&line));
                outbound.wait_for_capacity().await;
            }
        }
        io::Result::Ok(())
    };
    let result = tokio::select! {
        biased;
        result = read_loop => result,
        () = stop => Ok(()),
    };

    // The writer ends when the last request has responded and dropped its clone of `outbound`.
    peer.close_input();
    drop(outbound);
    let _ = tokio::time::timeout(DRAIN_TIMEOUT, writer).await;
    peer.close();
    result
}

/// Opens this process's stdin and stdout. Pipes and sockets are polled directly, because Tokio's
/// own handles pass every read and write through another thread.
#[cfg(unix)]
pub fn open_standard_streams() -> io::Result<(Input, Output)> {
    use std::os::fd::{AsFd, OwnedFd};

    use rustix::fs::{FileType, fstat};

    use crate::transport::pipe::{PipeReader, PipeWriter};

    let get_file_type =
        |descriptor: &OwnedFd| fstat(descriptor).map(|stat| FileType::from_raw_mode(stat.st_mode));
    let stdin = io::stdin().as_fd().try_clone_to_owned()?;
    let stdout = io::stdout().as_fd().try_clone_to_owned()?;

    let input: Input = match get_file_type(&stdin)? {
        FileType::Fifo => Box::new(PipeReader::new(stdin)?),
        FileType::Socket => Box::new(open_socket(stdin)?),
        _ => Box::new(tokio::io::stdin()),
    };
    let output: Output = match get_file_type(&stdout)? {
        FileType::Fifo => Box::new(PipeWriter::new(stdout)?),
        FileType::Socket => Box::new(open_socket(stdout)?),
        _ => Box::new(tokio::io::stdout()),
    };
    Ok((input, output))
}

/// Opens this process's stdin and stdout.
#[cfg(not(unix))]
pub fn open_standard_streams() -> io::Result<(Input, Output)> {
    Ok((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
}

#[cfg(unix)]
fn open_socket(descriptor: std::os::fd::OwnedFd) -> io::Result<tokio::net::UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(descriptor);
    socket.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(socket)
}
