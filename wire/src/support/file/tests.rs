//! Tests of atomic writes, symbolic links and the update lock.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

fn get_mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_write_follows_links_and_keeps_or_restricts_the_mode() {
    let directory = tempfile::tempdir().unwrap();
    let link = directory.path().join("link");
    let target = directory.path().join("new/target");
    symlink("second-link", &link).unwrap();
    symlink(
        "missing/../new/target",
        directory.path().join("second-link"),
    )
    .unwrap();

    write_file(&link, b"one", Access::Preserved).unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o664)).unwrap();
    write_file(&link, b"two", Access::Preserved).unwrap();
    assert_eq!(
        (fs::read(&target).unwrap(), get_mode(&target)),
        (b"two".into(), 0o664)
    );

    write_file(&link, b"three", Access::Private).unwrap();
    assert_eq!(
        (fs::read(&target).unwrap(), get_mode(&target)),
        (b"three".into(), 0o600)
    );
    assert!(link.is_symlink());
}

#[test]
fn a_cycle_of_links_is_an_error() {
    let directory = tempfile::tempdir().unwrap();
    for (name, target) in [("direct", "direct"), ("dangling", "missing/../dangling")] {
        let link = directory.path().join(name);
        symlink(target, &link).unwrap();

        let error = write_file(&link, b"text", Access::Preserved).unwrap_err();
        assert!(
            error.to_string().contains("symbolic links") && link.is_symlink(),
            "{error}"
        );
    }
}

#[test]
fn concurrent_updates_lose_nothing_and_leave_no_other_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("file");
    let link = directory.path().join("links/link");
    fs::create_dir(directory.path().join("links")).unwrap();
    symlink(&path, &link).unwrap();

    let append_byte = |path: &Path| {
        let _lock = UpdateLock::acquire(path, Access::Preserved).unwrap();
        let mut contents = fs::read(path).unwrap_or_default();
        contents.push(b'x');
        write_file(path, &contents, Access::Preserved).unwrap();
    };
    std::thread::scope(|scope| {
        for path in [&path, &link].repeat(8) {
            scope.spawn(move || append_byte(path));
        }
    });

    assert_eq!(fs::read(&path).unwrap().len(), 16);
    assert_eq!(directory.path().read_dir().unwrap().count(), 2);
}
