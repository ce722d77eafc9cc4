//! Tests of downloading, against a mock hub on loopback.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use super::*;

/// A model with one file that contains `abc`. Its hash is the first example of FIPS 180.
const TINY: PinnedModel<'static> = PinnedModel {
    repository: "maker/tiny",
    revision: "r1",
    files: &[PinnedFile {
        name: "weights",
        size: 3,
        sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    }],
};

const SHORT_TIMEOUT: Duration = Duration::from_millis(100);

struct MockHub {
    endpoint: String,
    requests: Arc<Mutex<Vec<String>>>,
    models: tempfile::TempDir,
}

impl MockHub {
    /// `respond` gets the path of each request, and writes the raw response.
    fn start(
        respond: impl Fn(&str, &mut TcpStream) -> std::io::Result<()> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head
                    .first()
                    .and_then(|line| line.split(' ').nth(1))
                    .unwrap_or_default();
                log.lock().unwrap().push(path.to_owned());
                // The client may close the connection first.
                let _ = respond(path, &mut stream);
            }
        });
        Self {
            endpoint,
            requests,
            models: tempfile::tempdir().unwrap(),
        }
    }

    fn start_with_response(status: &'static str, body: &'static str) -> Self {
        Self::start(move |_, stream| write_response(stream, status, body))
    }

    fn fetch(&self, timeouts: DownloadTimeouts) -> Result<PathBuf, FetchError> {
        TINY.fetch(self.models.path(), &self.endpoint, timeouts)
    }

    /// Asserts that a fetch fails and leaves only the lock file. Returns the error message.
    fn expect_fetch_error(&self, timeouts: DownloadTimeouts) -> String {
        let reason = format!("{:#}", self.fetch(timeouts).unwrap_err());
        let remaining_files: Vec<_> = fs::read_dir(TINY.get_directory(self.models.path()))
            .unwrap()
            .flatten()
            .map(|entry| entry.file_name())
            .collect();
        assert_eq!(remaining_files, ["download.lock"]);
        assert!(!reason.contains("127.0.0.1"), "{reason}");
        reason
    }

    fn get_requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn write_response(stream: &mut TcpStream, status: &str, body: &str) -> std::io::Result<()> {
    write!(
        stream,
        "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}"
    )
}

#[test]
fn fetches_the_pinned_revision_once() {
    let hub = MockHub::start_with_response("200 OK", "abc");
    assert_eq!(TINY.find_cached(hub.models.path()), None);
    let directory = hub.fetch(DEFAULT_TIMEOUTS).unwrap();
    assert_eq!(fs::read(directory.join("weights")).unwrap(), b"abc");
    assert_eq!(hub.fetch(DEFAULT_TIMEOUTS).unwrap(), directory);
    assert_eq!(TINY.find_cached(hub.models.path()), Some(directory));
    assert_eq!(hub.get_requests(), ["/maker/tiny/resolve/r1/weights"]);
}

#[test]
fn follows_a_redirect() {
    let hub = MockHub::start(|path, stream| match path {
        "/blob" => write_response(stream, "200 OK", "abc"),
        _ => write_response(stream, "302 Found\r\nlocation: /blob", ""),
    });
    assert_eq!(
        fs::read(hub.fetch(DEFAULT_TIMEOUTS).unwrap().join("weights")).unwrap(),
        b"abc"
    );
}

#[test]
fn replaces_a_damaged_file() {
    let hub = MockHub::start_with_response("200 OK", "abc");
    let weights = hub.fetch(DEFAULT_TIMEOUTS).unwrap().join("weights");
    fs::write(&weights, "abcd").unwrap();
    assert_eq!(TINY.find_cached(hub.models.path()), None);
    hub.fetch(DEFAULT_TIMEOUTS).unwrap();
    assert_eq!(fs::read(weights).unwrap(), b"abc");
}

#[test]
fn simultaneous_fetches_download_once() {
    let hub = MockHub::start_with_response("200 OK", "abc");
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                assert_eq!(
                    fs::read(hub.fetch(DEFAULT_TIMEOUTS).unwrap().join("weights")).unwrap(),
                    b"abc"
                )
            });
        }
    });
    assert_eq!(hub.get_requests().len(), 1);
}

#[test]
fn rejects_any_content_but_the_pinned_file() {
    for (status, body, expected) in [
        ("200 OK", "abd", "not the pinned ba7816bf"),
        ("200 OK", "ab", "not the pinned ba7816bf"),
        ("200 OK", "abcd", "longer than the pinned 3 bytes"),
        ("404 Not Found", "abc", "the server responded with 404"),
    ] {
        let reason =
            MockHub::start_with_response(status, body).expect_fetch_error(DEFAULT_TIMEOUTS);
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn either_timeout_ends_a_stalled_download() {
    for timeouts in [
        DownloadTimeouts {
            idle: SHORT_TIMEOUT,
            ..DEFAULT_TIMEOUTS
        },
        DownloadTimeouts {
            total: SHORT_TIMEOUT,
            ..DEFAULT_TIMEOUTS
        },
    ] {
        let hub = MockHub::start(|_, stream| {
            write_response(stream, "200 OK", "a").and_then(|()| stream.read(&mut [0]).map(drop))
        });
        let reason = hub.expect_fetch_error(timeouts);
        assert!(reason.contains("timed out"), "{reason}");
    }
}

#[test]
fn times_out_on_a_lock_that_is_never_released() {
    let hub = MockHub::start_with_response("200 OK", "abc");
    let directory = TINY.get_directory(hub.models.path());
    fs::create_dir_all(&directory).unwrap();
    let _held = lock_directory(&directory, Instant::now()).unwrap();
    assert_eq!(
        hub.expect_fetch_error(DownloadTimeouts {
            total: SHORT_TIMEOUT,
            ..DEFAULT_TIMEOUTS
        }),
        "another gateway is still fetching it"
    );
    assert!(hub.get_requests().is_empty());
}
