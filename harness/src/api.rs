//! The library's API: runs the catalogue of checks, or your own tests, from a Rust test.

use std::path::Path;
use std::time::Duration;

use mcproof_wire::process::CommandSpec;
use mcproof_wire::transport::client::{Endpoint, RemoteServer};
use mcproof_wire::{Transport, server_config};

use crate::commands::check::ServerConformanceRun;
use crate::commands::test::{SuiteOptions, TestSuite};
use crate::error::{Error, ErrorKind};
use crate::hosts::{HostSettings, ProfileSet};
use crate::load::catalogue::Catalogue;
use crate::report::render::terminal;
use crate::report::{Exit, SanitizedReport};
use crate::run::server::{DEFAULT_MAX_CALLS, RunSettings};

/// A server to test. [`Self::check`] and [`Self::test`] block, and also work inside an async test.
///
/// ```no_run
/// let server = mcproof::Server::command("node", ["server.js"]);
/// server.check().unwrap().assert_passed();
/// server.test("tests/mcp").unwrap().assert_passed();
/// ```
#[derive(Clone, Debug)]
pub struct Server {
    name: String,
    settings: RunSettings,
    options: SuiteOptions,
    strict: bool,
    host_ids: Vec<String>,
}

impl Server {
    /// Returns a stdio server. It gets a minimal environment, as under a real host.
    pub fn command<'a>(program: &str, arguments: impl IntoIterator<Item = &'a str>) -> Self {
        let args = arguments.into_iter().map(String::from).collect();
        let command = CommandSpec {
            program: program.into(),
            args,
            ..CommandSpec::default()
        };
        Self::from_endpoint(program.into(), Endpoint::Stdio(command))
    }

    /// Returns a running server on Streamable HTTP.
    pub fn url(url: &str) -> Result<Self, Error> {
        let remote = RemoteServer::new(url, http::HeaderMap::new()).map_err(ErrorKind::from)?;
        let name = remote.url.origin().ascii_serialization();
        Ok(Self::from_endpoint(
            name,
            Endpoint::from_remote(Transport::StreamableHttp, remote),
        ))
    }

    fn from_endpoint(name: String, endpoint: Endpoint) -> Self {
        Self {
            name,
            settings: RunSettings::new(endpoint),
            options: SuiteOptions::default(),
            strict: false,
            host_ids: Vec::new(),
        }
    }

    /// Sets a variable for the server's process, and for `${env.NAME}` in tests.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        if let Endpoint::Stdio(command) = &mut self.settings.endpoint {
            command.env.push((name.into(), value.into()));
        }
        self.options.env.insert(name.into(), value.into());
        self
    }

    /// Adds a header to every request. Fails for a stdio server.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        let (Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote)) =
            &mut self.settings.endpoint
        else {
            return Err(ErrorKind::HeaderWithCommand.into());
        };
        let (name, value) = server_config::resolve_header(name, value).map_err(ErrorKind::from)?;
        remote.headers.insert(name, value);
        Ok(self)
    }

    /// Sets the timeout for each response. The default is five seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Adds a revision to run in, which the server must accept.
    pub fn revision(mut self, revision: crate::Revision) -> Self {
        self.options.selection.revisions.push(revision);
        self
    }

    /// Keeps only the checks or tests whose id matches `pattern`. Repeated calls add more patterns.
    pub fn only(mut self, pattern: &str) -> Self {
        self.options.selection.only.push(pattern.into());
        self
    }

    /// Skips the checks or tests whose id matches `pattern`.
    pub fn skip(mut self, pattern: &str) -> Self {
        self.options.selection.skip.push(pattern.into());
        self
    }

    /// Makes [`Self::check`] fail if the host or model API `id` loses a tool or a result.
    pub fn host(mut self, id: &str) -> Self {
        self.host_ids.push(id.into());
        self
    }

    /// Also fails on SHOULD and advice findings.
    pub fn strict(self) -> Self {
        Self {
            strict: true,
            ..self
        }
    }

    /// Runs the conformance catalogue, as `mcproof check` does. An error means that nothing was
    /// run.
    pub fn check(&self) -> Result<SanitizedReport, Error> {
        block_on(async || {
            let catalogue = Catalogue::load_for_servers()?;
            let settings = RunSettings {
                max_calls: Some(DEFAULT_MAX_CALLS),
                hosts: HostSettings::new(&ProfileSet::get_embedded(), &self.host_ids)?,
                ..self.settings.clone()
            };
            let mut run = ServerConformanceRun::new(
                &catalogue,
                &self.options.selection,
                self.name.clone(),
                settings,
            )?;
            run.strict = self.strict;
            Ok(run.run(|_| {}).await)
        })
    }

    /// Runs the tests in a file or a directory, as `mcproof test` does. An error means that nothing
    /// was run.
    pub fn test(&self, path: impl AsRef<Path>) -> Result<SanitizedReport, Error> {
        let tests = crate::load::user_tests::load_tests(&[path.as_ref().into()])
            .map_err(ErrorKind::from)?;
        block_on(async || {
            let mut suite = TestSuite::new(
                tests,
                self.options.clone(),
                self.name.clone(),
                self.settings.clone(),
            )
            .await?;
            suite.conformance_run.strict = self.strict;
            let finished = suite.run(|_, _| {}).await;
            Ok(finished.report.sanitize(&suite.conformance_run.secrets))
        })
    }
}

/// Runs `work` on a new thread with its own runtime, because the calling thread may already be
/// inside one.
fn block_on(
    work: impl AsyncFnOnce() -> Result<SanitizedReport, ErrorKind> + Send,
) -> Result<SanitizedReport, Error> {
    let run_work = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(ErrorKind::Runtime)?;
        runtime.block_on(work())
    };

    match std::thread::scope(|scope| scope.spawn(run_work).join()) {
        Ok(result) => Ok(result?),
        Err(panic) => std::panic::resume_unwind(panic),
    }
}

impl SanitizedReport {
    /// Panics with the report's text unless the command line would exit with 0.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(
            self.get_exit_code() == Exit::Passed,
            "\n{}",
            terminal::render(self)
        );
    }
}
