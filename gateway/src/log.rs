//! The gateway's log: a `tracing` layer that writes to stderr, with secrets redacted and control
//! characters escaped.
//!
//! Log with the `tracing` macros. The field `server` names the downstream server that a message is
//! about:
//!
//! | Event                           | `gateway serve`                   | Other commands         |
//! |---------------------------------|-----------------------------------|------------------------|
//! | `warn!("text")`                 | `TIME  WARN text`                 | `warning: text`        |
//! | `warn!(server = "a", "text")`   | ``TIME  WARN server `a`: text``   | ``server `a`: text``   |

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use mcproof_wire::lock;
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::{escape_control_characters, escape_workflow_commands};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};

const MAX_QUEUED_LINES: usize = 2048;
/// How long shutdown waits for the queued lines to be written.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
/// After this many distinct messages, [`is_first_occurrence`] always returns false.
const MAX_DEDUPLICATED_MESSAGES: usize = 100_000;

type RedactorFactory = Box<dyn Fn() -> Redactor + Send + Sync>;

static REDACTOR_FACTORY: OnceLock<RedactorFactory> = OnceLock::new();
/// Present while a [`LogWriterGuard`] exists.
static QUEUE: Mutex<Option<LineQueue>> = Mutex::new(None);
static ARE_START_FAILURES_HIDDEN: AtomicBool = AtomicBool::new(false);

/// Installs the global subscriber. Events from dependencies are disabled, because they would cost
/// time on each call.
pub fn init() {
    let filter = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    let subscriber = tracing_subscriber::registry()
        .with(StderrLayer)
        .with(filter);
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// Registers the source of secrets. Building a redactor is slow, so `factory` runs only when text
/// is first sanitized.
pub fn set_redactor(factory: impl Fn() -> Redactor + Send + Sync + 'static) {
    let _ = REDACTOR_FACTORY.set(Box::new(factory));
}

/// Redacts secrets and escapes control characters. Use it for any error text that a client will
/// see.
pub fn sanitize_text(text: &str) -> String {
    static REDACTOR: OnceLock<Redactor> = OnceLock::new();
    match REDACTOR_FACTORY.get() {
        Some(factory) => {
            escape_control_characters(&REDACTOR.get_or_init(factory).redact(text)).into_owned()
        }
        None => escape_control_characters(text).into_owned(),
    }
}

fn sanitize_line(text: &str) -> String {
    escape_workflow_commands(&sanitize_text(text))
}

/// Prints a command's message for the user to stderr: sanitized, and with no time or level.
pub fn print_message(message: impl AsRef<str>) {
    write_line(&sanitize_line(message.as_ref()));
}

fn write_line(line: &str) {
    // The gateway keeps serving if stderr is closed.
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Returns true the first time that it is called with `message`. Use it for a problem that recurs,
/// as in each list.
pub fn is_first_occurrence(message: &str) -> bool {
    static DIGESTS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut digests = lock(&DIGESTS);
    digests.len() < MAX_DEDUPLICATED_MESSAGES
        && digests.insert(crate::digest::hash_parts([message]))
}

/// Logs a warning, unless the same `message` has been logged before.
pub fn warn_once(message: impl AsRef<str>) {
    let message = message.as_ref();
    if is_first_occurrence(message) {
        tracing::warn!("{message}");
    }
}

/// Logs an error, unless the same `message` has been logged before.
pub fn error_once(message: impl AsRef<str>) {
    let message = message.as_ref();
    if is_first_occurrence(message) {
        tracing::error!("{message}");
    }
}

/// Disables [`log_start_failure`], for a command that makes one call and reports the relevant
/// failures in its result.
pub fn hide_start_failures() {
    ARE_START_FAILURES_HIDDEN.store(true, Ordering::Relaxed);
}

pub fn log_start_failure(server: &str, cause: &str) {
    if !ARE_START_FAILURES_HIDDEN.load(Ordering::Relaxed) {
        tracing::error!(server, "{cause}");
    }
}

/// Logs one line of a server's stderr.
pub fn log_server_stderr(server: &str, line: &str) {
    // The server may have wrapped a secret across lines. The redactor removes a partial secret next
    // to an ellipsis, so the line is enclosed in ellipses while it is redacted.
    let marked_line = sanitize_text(&format!("…{line}…"));
    tracing::info!(
        "[{server}] {}",
        marked_line.trim_prefix('…').trim_suffix('…')
    );
}

#[derive(Default)]
struct EventFields {
    server: Option<String>,
    message: String,
}

impl Visit for EventFields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        match field.name() {
            "server" => self.server = Some(format!("{value:?}")),
            "message" => self.message.insert_str(0, &format!("{value:?}")),
            name => self.message += &format!(" {name}={value:?}"),
        }
    }
}

impl EventFields {
    fn format_text(&self) -> String {
        match &self.server {
            Some(server) => sanitize_line(&format!("server `{server}`: {}", self.message)),
            None => sanitize_line(&self.message),
        }
    }

    /// Returns the prefix that commands other than `serve` print.
    fn get_command_prefix(&self, level: Level) -> &'static str {
        match level {
            _ if self.server.is_some() => "",
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        }
    }
}

struct StderrLayer;

impl<S: Subscriber> Layer<S> for StderrLayer {
    fn on_event(&self, event: &Event<'_>, _context: Context<'_, S>) {
        let mut fields = EventFields::default();
        event.record(&mut fields);
        let level = *event.metadata().level();
        let text = fields.format_text();

        match &mut *lock(&QUEUE) {
            Some(queue) => queue.push_line(level, &text),
            None => write_line(&format!("{}{text}", fields.get_command_prefix(level))),
        }
    }
}

fn format_timestamped_line(level: Level, text: &str) -> String {
    format!(
        "{} {level:>5} {text}",
        humantime::format_rfc3339_millis(SystemTime::now())
    )
}

/// The bounded queue to the writer thread.
struct LineQueue {
    sender: SyncSender<String>,
    /// How many lines have been dropped since one was last queued.
    dropped_count: u64,
}

impl LineQueue {
    /// Queues a line, or drops it if the queue is full. Never blocks.
    fn push_line(&mut self, level: Level, text: &str) {
        let mut lines = format_timestamped_line(level, text);
        if self.dropped_count > 0 {
            let notice = format!("{} lines of this log were dropped\n", self.dropped_count);
            lines.insert_str(0, &format_timestamped_line(Level::WARN, &notice));
        }

        match self.sender.try_send(lines) {
            Ok(()) => self.dropped_count = 0,
            Err(_) => self.dropped_count += 1,
        }
    }
}

/// While this exists, log lines have a time and a level, and a separate thread writes them. So a
/// full stderr pipe does not block calls. Dropping it flushes the queue.
pub struct LogWriterGuard {
    writer_finished: Receiver<()>,
}

impl LogWriterGuard {
    pub fn start() -> Self {
        let (sender, lines) = sync_channel::<String>(MAX_QUEUED_LINES);
        let (finished_sender, writer_finished) = sync_channel(1);
        *lock(&QUEUE) = Some(LineQueue {
            sender,
            dropped_count: 0,
        });

        std::thread::spawn(move || {
            for line in lines {
                write_line(&line);
            }
            finished_sender.send(())
        });
        Self { writer_finished }
    }
}

impl Drop for LogWriterGuard {
    fn drop(&mut self) {
        lock(&QUEUE).take();
        let _ = self.writer_finished.recv_timeout(FLUSH_TIMEOUT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_queue_drops_lines_and_reports_their_count() {
        let (sender, lines) = sync_channel(1);
        let mut queue = LineQueue {
            sender,
            dropped_count: 0,
        };
        for text in ["first", "second", "third"] {
            queue.push_line(Level::INFO, text);
        }

        let first_line = lines.try_recv().unwrap();
        let (time, rest) = first_line.split_once(' ').unwrap();
        assert!(humantime::parse_rfc3339(time).is_ok(), "{first_line}");
        assert_eq!(rest, " INFO first");

        queue.push_line(Level::ERROR, "fourth");
        let next_lines = lines.try_recv().unwrap();
        assert!(
            next_lines.contains(" WARN 2 lines of this log were dropped\n"),
            "{next_lines}"
        );
        assert!(next_lines.ends_with(" ERROR fourth"), "{next_lines}");
    }

    #[test]
    fn server_name_and_message_are_escaped() {
        let fields = EventFields {
            server: Some("a\x1b".into()),
            message: "##[error]\x07".into(),
        };
        assert_eq!(
            fields.format_text(),
            r"server `a\u{1b}`: ##\u{5b}error]\u{7}"
        );
    }
}
