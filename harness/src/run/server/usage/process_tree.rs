//! Finds the processes of a server, and reads their resource usage from Linux's `/proc`.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::net::{IpAddr, SocketAddr};

use mcproof_wire::http::guarded_client::is_loopback;
use url::{Host, Url};

use super::resource::{KIB, Resource, Runtime, Usage};
use crate::run::server::connection::ConnectionManager;

/// Programs that only forward traffic to a server in a container or on another machine.
const FORWARDERS: &str = "docker podman nerdctl kubectl ssh socat docker-proxy rootlesskit \
                          rootlessport slirp4netns pasta";
/// The first argument of the mcproof process that forwards stdio to a container.
const CONTAINER_RELAY_COMMAND: &str = "container-relay";
const TCP_LISTEN_STATE: &str = "0A";

/// Why the resource usage of a server cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum UnreadableError {
    #[error("resource usage is read from /proc, which only Linux has")]
    UnsupportedSystem,
    #[error("the server is not on a loopback address, so its resource usage cannot be read")]
    Remote,
    #[error("no process that this user may inspect listens on port {0}")]
    UnknownPortOwner(u16),
    #[error("the server runs behind {0}, so its resource usage cannot be read")]
    Forwarded(String),
    #[error("the server's process has exited, or this user may not inspect it")]
    Inaccessible,
}

/// The fields of `/proc/PID/status` that are used.
#[derive(Debug, Default, PartialEq, Eq)]
struct ProcessStatus {
    parent_id: u32,
    group_id: u32,
    is_zombie: bool,
    thread_count: u64,
    memory_bytes: u64,
}

/// A server's processes: the roots and all their descendants.
pub struct ProcessTree {
    root_ids: Vec<u32>,
    member_ids: HashSet<u32>,
    /// The running processes that are known not to be members, so that each is read only once.
    foreign_ids: HashSet<u32>,
    /// mcproof started the server, and so becomes the parent of its orphans.
    adopts_orphans: bool,
    runtime: Runtime,
}

impl ProcessTree {
    /// Returns the tree of the server at the other end of an open connection.
    pub fn from_connection(
        connection: &mut ConnectionManager<'_>,
    ) -> Result<Self, UnreadableError> {
        if let Some(remote) = connection.cell.run.endpoint.get_remote() {
            return Self::from_url(&remote.url);
        }

        let session = connection.get_current_session();
        let process_id = session.and_then(|session| session.get_process_id());
        let process_id = process_id.ok_or(UnreadableError::Inaccessible)?;
        let mut tree = Self::from_roots(vec![process_id])?;
        tree.adopts_orphans = true;
        Ok(tree)
    }

    /// Returns the tree of the local processes that listen at `url`.
    fn from_url(url: &Url) -> Result<Self, UnreadableError> {
        if !is_loopback(url) {
            return Err(UnreadableError::Remote);
        }

        let port = url.port_or_known_default().unwrap_or_default();
        let sockets = list_listening_sockets(url, port);
        let owner_ids: Vec<u32> = list_process_ids()?
            .into_iter()
            .filter(|process_id| has_any_socket(*process_id, &sockets))
            .collect();
        if owner_ids.is_empty() {
            return Err(UnreadableError::UnknownPortOwner(port));
        }
        Self::from_roots(owner_ids)
    }

    fn from_roots(root_ids: Vec<u32>) -> Result<Self, UnreadableError> {
        let mut tree = Self {
            member_ids: root_ids.iter().copied().collect(),
            root_ids,
            foreign_ids: HashSet::new(),
            adopts_orphans: false,
            runtime: Runtime::Python,
        };
        tree.update_members()?;

        if let Some(name) = tree.member_ids.iter().find_map(|id| find_forwarder(*id)) {
            return Err(UnreadableError::Forwarded(name));
        }
        // A launcher such as `uvx` or `sh` is idle, so the processes that have no child decide.
        let parent_ids: HashSet<u32> = tree
            .member_ids
            .iter()
            .filter_map(|id| Some(read_status(*id)?.parent_id))
            .collect();
        let runtimes = tree.member_ids.iter().filter_map(|id| {
            let runtime = detect_runtime(*id);
            let may_be_launcher = runtime == Runtime::Other && parent_ids.contains(id);
            (!may_be_launcher).then_some(runtime)
        });
        tree.runtime = runtimes.max().unwrap_or(Runtime::Other);
        Ok(tree)
    }

    /// Returns the runtime in the tree whose memory can grow the most without a leak.
    pub fn get_runtime(&self) -> Runtime {
        self.runtime
    }

    /// Returns the total usage of all processes in the tree.
    pub fn read_usage(&mut self) -> Result<Usage, UnreadableError> {
        self.update_members()?;
        let is_readable = |id: &u32| count_descriptors(*id).is_some_and(|count| count > 0);
        if !self.root_ids.iter().any(is_readable) {
            return Err(UnreadableError::Inaccessible);
        }

        let mut usage = Usage::default();
        for &process_id in &self.member_ids {
            let Some(status) = read_status(process_id) else {
                continue;
            };
            // The server cannot reap a zombie that another process has adopted.
            if status.is_zombie && !self.member_ids.contains(&status.parent_id) {
                continue;
            }

            usage[Resource::Processes] += 1;
            // The main thread is counted as the process.
            usage[Resource::Threads] += status.thread_count.saturating_sub(1);
            usage[Resource::Descriptors] += count_descriptors(process_id).unwrap_or_default();
            usage[Resource::Memory] += status.memory_bytes;
        }
        Ok(usage)
    }

    /// Removes the processes that have exited, and classifies each new one.
    fn update_members(&mut self) -> Result<(), UnreadableError> {
        let running_ids = list_process_ids()?;
        self.member_ids.retain(|id| running_ids.contains(id));
        self.foreign_ids.retain(|id| running_ids.contains(id));

        let mut new_processes: HashMap<u32, ProcessStatus> = running_ids
            .into_iter()
            .filter(|id| !self.member_ids.contains(id) && !self.foreign_ids.contains(id))
            .filter_map(|id| Some((id, read_status(id)?)))
            .collect();

        // Each pass adds one generation of descendants.
        loop {
            let descendant_ids: Vec<u32> = new_processes
                .extract_if(|_, status| self.is_descendant(status))
                .map(|(id, _)| id)
                .collect();
            if descendant_ids.is_empty() {
                break;
            }
            self.member_ids.extend(descendant_ids);
        }
        self.foreign_ids.extend(new_processes.into_keys());
        Ok(())
    }

    fn is_descendant(&self, status: &ProcessStatus) -> bool {
        let is_adopted = self.adopts_orphans && status.parent_id == std::process::id();
        is_adopted
            || self.member_ids.contains(&status.parent_id)
            || self.root_ids.contains(&status.group_id)
    }
}

/// Returns the ids of all processes except this one.
fn list_process_ids() -> Result<HashSet<u32>, UnreadableError> {
    if !cfg!(target_os = "linux") {
        return Err(UnreadableError::UnsupportedSystem);
    }
    let entries = fs::read_dir("/proc").map_err(|_| UnreadableError::UnsupportedSystem)?;
    Ok(entries
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|id| *id != std::process::id())
        .collect())
}

/// Returns the text of `/proc/PID/NAME`, which is empty if the file cannot be read.
fn read_process_file(process_id: u32, name: &str) -> String {
    let bytes = fs::read(format!("/proc/{process_id}/{name}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into()
}

fn read_status(process_id: u32) -> Option<ProcessStatus> {
    let text = read_process_file(process_id, "status");
    (!text.is_empty()).then(|| parse_status(&text))
}

fn parse_status(text: &str) -> ProcessStatus {
    let mut status = ProcessStatus::default();
    for (key, values) in text.lines().filter_map(|line| line.split_once(':')) {
        let value = values.split_whitespace().next().unwrap_or_default();
        let parse_amount = || value.parse::<u64>().unwrap_or_default();
        match key {
            "PPid" => status.parent_id = value.parse().unwrap_or_default(),
            "NSpgid" => status.group_id = value.parse().unwrap_or_default(),
            "State" => status.is_zombie = value == "Z",
            "Threads" => status.thread_count = parse_amount(),
            "RssAnon" | "VmSwap" => status.memory_bytes += parse_amount() * KIB,
            _ => {}
        }
    }
    status
}

fn count_descriptors(process_id: u32) -> Option<u64> {
    let entries = fs::read_dir(format!("/proc/{process_id}/fd")).ok()?;
    Some(entries.count() as u64)
}

fn read_executable_name(process_id: u32) -> String {
    let path = fs::read_link(format!("/proc/{process_id}/exe")).unwrap_or_default();
    let name = path.file_stem().unwrap_or_default();
    name.to_string_lossy().into()
}

/// Returns the name of the process if it only forwards traffic to the server.
fn find_forwarder(process_id: u32) -> Option<String> {
    let command_line = read_process_file(process_id, "cmdline");
    if command_line.split('\0').nth(1) == Some(CONTAINER_RELAY_COMMAND) {
        return Some("a container engine".into());
    }

    let name = read_executable_name(process_id);
    let is_forwarder = FORWARDERS.split_whitespace().any(|known| known == name);
    is_forwarder.then_some(name)
}

/// Identifies the runtime by the executable, and by the names of the threads if it is embedded.
fn detect_runtime(process_id: u32) -> Runtime {
    let executable_name = read_executable_name(process_id);
    let tasks = fs::read_dir(format!("/proc/{process_id}/task"));
    let thread_names: Vec<String> = tasks
        .into_iter()
        .flatten()
        .filter_map(|task| fs::read_to_string(task.ok()?.path().join("comm")).ok())
        .collect();
    let has_thread = |part: &str| thread_names.iter().any(|name| name.contains(part));

    let is_javascript = matches!(&*executable_name, "node" | "nodejs" | "bun" | "deno");
    if has_thread("VM Thread") || has_thread(".NET") {
        Runtime::JvmOrDotnet
    } else if is_javascript || has_thread("V8") || has_thread("HeapHelper") {
        Runtime::JavaScript
    } else if executable_name.starts_with("python") {
        Runtime::Python
    } else {
        Runtime::Other
    }
}

/// Returns the sockets that accept connections to `url`, as links in `/proc/PID/fd` name them.
fn list_listening_sockets(url: &Url, port: u16) -> HashSet<String> {
    let accepts_host = |address: IpAddr| match url.host() {
        _ if address.is_unspecified() => true,
        Some(Host::Ipv4(host)) => address == host,
        Some(Host::Ipv6(host)) => address == host,
        _ => address.is_loopback(),
    };

    let mut sockets = HashSet::new();
    for table in ["net/tcp", "net/tcp6"] {
        for line in read_process_file(std::process::id(), table).lines() {
            let fields: Vec<&str> = line.split_whitespace().collect();
            if let [_, address, _, TCP_LISTEN_STATE, _, _, _, _, _, inode, ..] = fields[..]
                && let Some(address) = parse_socket_address(address)
                && address.port() == port
                && accepts_host(address.ip().to_canonical())
            {
                sockets.insert(format!("socket:[{inode}]"));
            }
        }
    }
    sockets
}

/// Parses `ADDRESS:PORT` in hexadecimal. The address consists of 32-bit words in native byte order.
fn parse_socket_address(text: &str) -> Option<SocketAddr> {
    let (address, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..address.len()).step_by(8) {
        let word = u32::from_str_radix(address.get(start..start + 8)?, 16).ok()?;
        bytes.extend(word.to_ne_bytes());
    }

    let address = match <[u8; 4]>::try_from(bytes.as_slice()) {
        Ok(octets) => IpAddr::from(octets),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    let port = u16::from_str_radix(port, 16).ok()?;
    Some(SocketAddr::new(address, port))
}

fn has_any_socket(process_id: u32, sockets: &HashSet<String>) -> bool {
    let entries = fs::read_dir(format!("/proc/{process_id}/fd"));
    entries
        .into_iter()
        .flatten()
        .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok())
        .any(|target| sockets.contains(&*target.to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn status_counts_anonymous_and_swapped_memory_but_not_files() {
        let text = "Name:\ta:b\nState:\tZ (zombie)\nPPid:\t7\nNSpgid:\t5\t1\nRssAnon:\t 100 kB\n\
                    RssFile:\t 900 kB\nVmSwap:\t 20 kB\nThreads:\t3\n";
        let expected = ProcessStatus {
            parent_id: 7,
            group_id: 5,
            is_zombie: true,
            thread_count: 3,
            memory_bytes: 120 * KIB,
        };
        assert_eq!(parse_status(text), expected);
    }

    #[test]
    #[cfg(target_endian = "little")]
    fn socket_addresses_are_parsed_in_both_families() {
        assert_eq!(
            parse_socket_address("0100007F:1F90"),
            "127.0.0.1:8080".parse().ok()
        );
        assert_eq!(
            parse_socket_address("00000000000000000000000001000000:0050"),
            "[::1]:80".parse().ok()
        );
        assert_eq!(parse_socket_address("0100:50"), None);
    }

    #[test]
    fn a_remote_server_is_unreadable() {
        let url = "https://example.com/mcp".parse().unwrap();
        let result = ProcessTree::from_url(&url);
        assert!(matches!(result, Err(UnreadableError::Remote)));
    }
}
