//! The process that `{server}` starts. It forwards its stdio to the mock transport over a loopback
//! socket.
//!
//! In both directions, a packet is a kind byte, a 32-bit big-endian length, and a payload of that
//! length.

use std::io;
use std::net::SocketAddr;

use bytes::Bytes;
use mcproof_wire::support::memory_budget::Reservation;
use mcproof_wire::transport::lines::{Line, LineReader};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::Mutex;

use super::channel::{INBOUND_MEMORY, OutputCommand, TransportEvent, TransportHandle};

/// The name of the hidden subcommand that calls [`run`].
pub const COMMAND: &str = "stdio-forwarder";

// Packet kinds from the forwarder to the transport.
const STARTED: u8 = b'p';
const LINE: u8 = b'l';
const UNFINISHED_LINE: u8 = b'u';
const INPUT_CLOSED: u8 = b'c';
const SIGNALLED: u8 = b's';

// Packet kinds from the transport to the forwarder.
const STDOUT: u8 = b'1';
const STDERR: u8 = b'2';
const EXIT: u8 = b'x';

#[derive(Debug, thiserror::Error)]
pub enum ForwarderError {
    #[error(
        "cannot connect to the mock server at {address}; the mcproof run that started it has \
         probably ended"
    )]
    Connect {
        address: SocketAddr,
        #[source]
        source: io::Error,
    },
    #[error(transparent)]
    Io(#[from] io::Error),
}

async fn write_packet(
    socket: &mut (impl AsyncWrite + Unpin),
    kind: u8,
    payload: &[u8],
) -> io::Result<()> {
    socket
        .write_all(&[&[kind][..], &(payload.len() as u32).to_be_bytes(), payload].concat())
        .await
}

async fn read_packet(
    socket: &mut (impl AsyncRead + Unpin),
    reservation: &mut Reservation,
) -> io::Result<(u8, Bytes)> {
    let kind = socket.read_u8().await?;
    let length = socket.read_u32().await? as usize;
    reservation.track_message(length)?;
    let mut payload = vec![0; length];
    socket.read_exact(&mut payload).await?;
    Ok((kind, payload.into()))
}

/// Serves the transport's side of the socket to one forwarder process.
pub(super) async fn serve_connection(socket: TcpStream, handle: TransportHandle) {
    let (reader, mut writer) = socket.into_split();
    let mut reader = BufReader::new(reader);
    let mut reservation = INBOUND_MEMORY.create_reservation();
    let Ok((STARTED, _)) = read_packet(&mut reader, &mut reservation).await else {
        return;
    };

    let backlog_permit = handle.reserve_backlog(0).await;
    let (channel, mut commands) = handle.open_channel();
    handle.send_event(TransportEvent::Started(channel), backlog_permit);

    let read_events = async {
        while let Ok((kind, text)) = read_packet(&mut reader, &mut reservation).await {
            let backlog_permit = handle.reserve_backlog(text.len()).await;
            let event = match kind {
                INPUT_CLOSED => TransportEvent::InputClosed(channel),
                SIGNALLED => TransportEvent::Signalled(channel),
                _ => TransportEvent::Line {
                    channel,
                    text,
                    is_terminated: kind == LINE,
                },
            };
            handle.send_event(event, backlog_permit);
            let _ = reservation.track_message(0);
        }
    };
    let write_commands = async {
        while let Some(command) = commands.recv().await {
            let _ = match command {
                OutputCommand::Write(bytes) => write_packet(&mut writer, STDOUT, &bytes).await,
                OutputCommand::Stderr(bytes) => write_packet(&mut writer, STDERR, &bytes).await,
                OutputCommand::End(code) => write_packet(&mut writer, EXIT, &[code]).await,
                OutputCommand::Head(..) => Ok(()),
            };
        }
        std::future::pending().await
    };

    tokio::select! {
        () = read_events => {}
        () = write_commands => {}
    }
    handle.report_closed(channel);
}

/// Runs the forwarder process. Returns the exit code that the transport at `address` sends, or 0 if
/// it disconnects.
pub fn run(address: SocketAddr) -> Result<u8, ForwarderError> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(forward_stdio(address));
    // A thread may still be blocked reading stdin.
    runtime.shutdown_background();
    result
}

async fn forward_stdio(address: SocketAddr) -> Result<u8, ForwarderError> {
    // Install the signal handlers before connecting, so that no signal is missed.
    let mut next_signal = Box::pin(mcproof_wire::process::wait_for_interrupt());
    let socket = TcpStream::connect(address)
        .await
        .map_err(|source| ForwarderError::Connect { address, source })?;
    socket.set_nodelay(true)?;
    let (reader, writer) = socket.into_split();
    let writer = Mutex::new(writer);
    send_to_transport(&writer, STARTED, &[]).await;

    let forward_input = async {
        forward_stdin(&writer).await;
        std::future::pending().await
    };
    let forward_signals = async {
        loop {
            next_signal.as_mut().await;
            next_signal.set(mcproof_wire::process::wait_for_interrupt());
            send_to_transport(&writer, SIGNALLED, &[]).await;
        }
    };
    Ok(tokio::select! {
        exit_code = forward_output(reader) => exit_code,
        exit_code = forward_input => exit_code,
        exit_code = forward_signals => exit_code,
    })
}

async fn send_to_transport(writer: &Mutex<OwnedWriteHalf>, kind: u8, payload: &[u8]) {
    let _ = write_packet(&mut *writer.lock().await, kind, payload).await;
}

async fn forward_stdin(writer: &Mutex<OwnedWriteHalf>) {
    let mut lines = LineReader::new(tokio::io::stdin());
    while let Ok(Some(line)) = lines.next_line().await {
        match line {
            Line::Complete(text) => send_to_transport(writer, LINE, &text).await,
            Line::Unterminated(text) => send_to_transport(writer, UNFINISHED_LINE, &text).await,
        }
    }
    send_to_transport(writer, INPUT_CLOSED, &[]).await;
}

/// Copies the transport's packets to stdout and stderr, and returns the exit code.
async fn forward_output(reader: OwnedReadHalf) -> u8 {
    let mut reader = BufReader::new(reader);
    let mut stdout = tokio::io::stdout();
    let mut stderr = tokio::io::stderr();
    loop {
        let Ok((kind, payload)) = read_packet(&mut reader, &mut Reservation::default()).await
        else {
            return 0;
        };
        let pipe: &mut (dyn AsyncWrite + Unpin) = match kind {
            STDOUT => &mut stdout,
            STDERR => &mut stderr,
            _ => return payload.first().copied().unwrap_or(1),
        };

        // Keep running if the parent has closed the pipe, because checks still observe how it stops
        // this process.
        let _ = pipe.write_all(&payload).await;
        let _ = pipe.flush().await;
    }
}
