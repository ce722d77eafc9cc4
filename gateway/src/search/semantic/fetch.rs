//! The files of the pinned model, and downloading them into the cache.
//!
//! A download is renamed to its final name only if its size and hash are correct. Each load
//! verifies the hashes again.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use mcproof_wire::http::guarded_client::{
    GuardedHttpClient, OutboundRequest, RedirectPolicy, to_io_error, with_timeout,
};
use mcproof_wire::support::text::encode_hex;
use sha2::{Digest, Sha256};
use url::Url;

use super::error::{DownloadError, FetchError};

pub const MINILM: PinnedModel<'static> = PinnedModel {
    repository: "sentence-transformers/all-MiniLM-L6-v2",
    revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    files: &[
        PinnedFile {
            name: "config.json",
            size: 612,
            sha256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
        },
        PinnedFile {
            name: "vocab.txt",
            size: 231_508,
            sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
        },
        PinnedFile {
            name: "model.safetensors",
            size: 90_868_376,
            sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        },
    ],
};

pub const DEFAULT_TIMEOUTS: DownloadTimeouts = DownloadTimeouts {
    idle: Duration::from_secs(30),
    total: Duration::from_secs(15 * 60),
};

const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct PinnedModel<'a> {
    repository: &'a str,
    revision: &'a str,
    files: &'a [PinnedFile<'a>],
}

struct PinnedFile<'a> {
    name: &'a str,
    size: u64,
    sha256: &'a str,
}

#[derive(Clone, Copy)]
pub struct DownloadTimeouts {
    /// The timeout for connecting, and for each chunk of a response.
    idle: Duration,
    /// The timeout for the whole fetch, including the wait for another gateway's download.
    total: Duration,
}

impl PinnedModel<'_> {
    /// Returns the model's directory under `cache_root`, if every file in it is intact.
    pub fn find_cached(&self, cache_root: &Path) -> Option<PathBuf> {
        let directory = self.get_directory(cache_root);
        self.files
            .iter()
            .all(|file| file.is_intact(&directory))
            .then_some(directory)
    }

    /// Downloads each missing or corrupt file, and returns the model's directory under
    /// `cache_root`. This blocks.
    pub fn fetch(
        &self,
        cache_root: &Path,
        endpoint: &str,
        timeouts: DownloadTimeouts,
    ) -> Result<PathBuf, FetchError> {
        if let Some(directory) = self.find_cached(cache_root) {
            return Ok(directory);
        }

        let deadline = Instant::now() + timeouts.total;
        let directory = self.get_directory(cache_root);
        if let Err(cause) = fs::create_dir_all(&directory) {
            return Err(FetchError::CreateDirectory { directory, cause });
        }
        let _lock = lock_directory(&directory, deadline)?;

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(FetchError::Runtime)?;
        let base_url = format!(
            "{}/{}/resolve/{}",
            endpoint.trim_end_matches('/'),
            self.repository,
            self.revision
        );
        let client = GuardedHttpClient::with_trusted_url(
            &Url::parse(&base_url).map_err(FetchError::InvalidEndpoint)?,
        );
        // The lock makes a fixed name safe. If a process is killed, the next download overwrites
        // its file.
        let partial_path = directory.join("download.part");

        // The previous holder of the lock may have downloaded some files, so each is verified
        // again.
        for file in self.files.iter().filter(|file| !file.is_intact(&directory)) {
            let url = Url::parse(&format!("{base_url}/{}", file.name))
                .map_err(FetchError::InvalidEndpoint)?;
            let outcome = runtime.block_on(async {
                let download = file.download(&client, url, timeouts.idle, &partial_path);
                let remaining_time = deadline.saturating_duration_since(Instant::now());
                tokio::time::timeout(remaining_time, download)
                    .await
                    .unwrap_or(Err(DownloadError::Timeout))
            });
            if let Err(cause) = outcome {
                let _ = fs::remove_file(&partial_path);
                return Err(FetchError::Download {
                    file: file.name.into(),
                    repository: self.repository.into(),
                    cause,
                });
            }

            fs::rename(&partial_path, directory.join(file.name)).map_err(|cause| {
                FetchError::Store {
                    file: file.name.into(),
                    cause,
                }
            })?;
        }
        Ok(directory)
    }

    fn get_directory(&self, cache_root: &Path) -> PathBuf {
        cache_root.join(self.repository).join(self.revision)
    }
}

impl PinnedFile<'_> {
    fn is_intact(&self, directory: &Path) -> bool {
        let Ok(file) = File::open(directory.join(self.name)) else {
            return false;
        };

        // One extra byte is enough to detect a file that is too long.
        let mut bytes = Vec::with_capacity(self.size as usize + 1);
        let outcome = file.take(self.size + 1).read_to_end(&mut bytes);
        outcome.is_ok() && encode_hex(&Sha256::digest(bytes)) == self.sha256
    }

    async fn download(
        &self,
        client: &GuardedHttpClient,
        url: Url,
        idle_timeout: Duration,
        destination: &Path,
    ) -> Result<(), DownloadError> {
        let mut response = with_timeout(
            idle_timeout,
            client.send(OutboundRequest::get(url), RedirectPolicy::Any),
        )
        .await?;
        if !response.status().is_success() {
            return Err(DownloadError::Status(response.status()));
        }

        let mut file = File::create(destination)?;
        let mut hasher = Sha256::new();
        let mut received_bytes = 0;
        while let Some(chunk) = with_timeout(idle_timeout, async {
            response.chunk().await.map_err(to_io_error)
        })
        .await?
        {
            received_bytes += chunk.len() as u64;
            if received_bytes > self.size {
                return Err(DownloadError::TooLong {
                    pinned_size: self.size,
                });
            }
            hasher.update(&chunk);
            file.write_all(&chunk)?;
        }

        let actual_hash = encode_hex(&hasher.finalize());
        if actual_hash != self.sha256 {
            return Err(DownloadError::WrongHash {
                actual: actual_hash,
                pinned: self.sha256.into(),
            });
        }
        Ok(())
    }
}

/// Waits until no other gateway is downloading into `directory`. The system releases the lock if
/// its holder exits.
fn lock_directory(directory: &Path, deadline: Instant) -> Result<File, FetchError> {
    let path = directory.join("download.lock");
    let create_error = |cause| FetchError::Lock {
        path: path.clone(),
        cause,
    };

    let file = File::options()
        .create(true)
        .write(true)
        .truncate(false)
        .open(&path)
        .map_err(create_error)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                thread::sleep(LOCK_POLL_INTERVAL)
            }
            Err(TryLockError::WouldBlock) => return Err(FetchError::LockTimeout),
            Err(TryLockError::Error(cause)) => return Err(create_error(cause)),
        }
    }
}

#[cfg(test)]
mod tests;
