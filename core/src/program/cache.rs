//! Compiled programs on disk. Whatever goes wrong here only costs a compilation.
//!
//! An entry holds its whole key, so two programs can share a file name but never a binary.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use twox_hash::XxHash64;

use crate::config::limits;

/// Ends in the format's version. An entry of another version is a miss, and is replaced.
const MAGIC: &[u8; 8] = b"pqcache1";
const PREFIX: &str = "pq-";

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// `None` if the folder cannot be made, or if another user could put code in it.
    pub fn open(folder: &Path) -> Option<Self> {
        let opened = private::make_folder(folder);
        let warn = |error: &io::Error| log::warn!("not caching in {}: {error}", folder.display());
        opened.inspect_err(warn).ok().map(|folder| Self { folder })
    }

    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)).ok()?;
        let metadata = file.metadata().ok()?;
        if !private::is_ours(&metadata) || metadata.len() > limits::CACHE_BYTES {
            return None;
        }
        let mut entry: Vec<u8> = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (sum, rest) = entry.strip_prefix(MAGIC)?.split_first_chunk::<8>()?;
        let binary = rest.strip_prefix(key.as_bytes())?;
        // Eviction goes by this time.
        _ = file.set_modified(SystemTime::now());
        (*sum == checksum(key, binary)).then(|| binary.to_vec())
    }

    pub fn store(&self, key: &str, binary: &[u8]) {
        let write = || -> io::Result<()> {
            let unfinished = format!("{}.", entry_name(key));
            let mut file = tempfile::NamedTempFile::with_prefix_in(unfinished, &self.folder)?;
            file.write_all(&[MAGIC, &checksum(key, binary), key.as_bytes(), binary].concat())?;
            file.persist(self.path(key))?;
            self.shrink_to(limits::CACHE_BYTES)
        };
        if let Err(error) = write() {
            log::warn!("cannot cache in {}: {error}", self.folder.display());
        }
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(entry_name(key))
    }

    /// Removes the entries that were used longest ago, and what killed writers left.
    fn shrink_to(&self, limit: u64) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let path = entry.path();
            // The user may have named a folder that holds other things.
            let is_ours = is_entry_name(path.file_stem()?.to_str()?);
            let metadata = entry.metadata().ok().filter(|_| is_ours)?;
            Some((metadata.modified().ok()?, metadata.len(), path))
        };
        let entries = fs::read_dir(&self.folder)?.flatten();
        let mut entries: Vec<(SystemTime, u64, PathBuf)> = entries.filter_map(describe).collect();
        entries.sort();
        let mut total: u64 = 0;
        for (_, len, path) in entries.iter().rev() {
            total += len;
            if total > limit {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn entry_name(key: &str) -> String {
    format!("{PREFIX}{:016x}", u64::from_le_bytes(checksum(key, &[])))
}

fn is_entry_name(name: &str) -> bool {
    let is_hash = |hash: &str| hash.len() == 16 && hash.chars().all(|c| c.is_ascii_hexdigit());
    name.strip_prefix(PREFIX).is_some_and(is_hash)
}

/// Guards against damage, not against an attacker.
fn checksum(key: &str, binary: &[u8]) -> [u8; 8] {
    XxHash64::oneshot(XxHash64::oneshot(0, key.as_bytes()), binary).to_le_bytes()
}

#[cfg(unix)]
mod private {
    use std::fs::{DirBuilder, Metadata};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    use std::path::{Path, PathBuf};

    const OTHERS_WRITE: u32 = 0o022;
    const STICKY: u32 = 0o1000;

    fn user() -> u32 {
        // SAFETY: the call takes no arguments and cannot fail.
        unsafe { libc::geteuid() }
    }

    pub fn is_ours(metadata: &Metadata) -> bool {
        metadata.uid() == user() && metadata.mode() & OTHERS_WRITE == 0
    }

    pub fn make_folder(folder: &Path) -> io::Result<PathBuf> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)?;
        let folder = folder.canonicalize()?;
        let mut is_private = is_ours(&folder.metadata()?);
        // Whoever can write to a folder above could swap this one. A group that can is tolerated
        // there, as many systems give each user their own, since every entry's owner is checked too.
        for above in folder.ancestors().skip(1) {
            let mode: u32 = above.metadata()?.mode();
            is_private &= mode & 0o002 == 0 || mode & STICKY != 0;
        }
        match is_private {
            true => Ok(folder),
            false => Err(io::Error::other("other users can write to it")),
        }
    }
}

/// Access lists are not read here, so only the user's own profile is trusted.
#[cfg(not(unix))]
mod private {
    use std::fs::{self, Metadata};
    use std::io;
    use std::path::{Path, PathBuf};

    pub fn is_ours(_: &Metadata) -> bool {
        true
    }

    pub fn make_folder(folder: &Path) -> io::Result<PathBuf> {
        fs::create_dir_all(folder)?;
        let folder = folder.canonicalize()?;
        let profile = fs::canonicalize(std::env::var_os("USERPROFILE").unwrap_or_default())?;
        match folder.starts_with(profile) {
            true => Ok(folder),
            false => Err(io::Error::other("it is outside the user's profile")),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn cache() -> (tempfile::TempDir, Cache) {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::open(&root.path().join("cache")).unwrap();
        (root, cache)
    }

    #[test]
    fn an_entry_is_found_by_its_whole_key_only() {
        let (_root, cache) = cache();
        cache.store("key", b"binary");
        assert_eq!(cache.load("key").unwrap(), b"binary");
        fs::rename(cache.path("key"), cache.path("ke")).unwrap();
        assert_eq!(cache.load("ke"), None);
    }

    #[test]
    fn any_damage_is_a_miss() {
        let (_root, cache) = cache();
        cache.store("key", b"binary");
        let whole = fs::read(cache.path("key")).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped[..], &whole[..at]] {
                fs::write(cache.path("key"), damaged).unwrap();
                assert_eq!(cache.load("key"), None, "byte {at}");
            }
        }
    }

    #[test]
    fn eviction_takes_the_least_used_and_spares_other_files() {
        let (_root, cache) = cache();
        let users = ["pq-notes.txt", "pq-output", "pq-measurements2026"];
        let users = users.map(|name| cache.folder.join(name));
        let unfinished = cache.path("killed").with_extension("Xy12ab");
        for path in users.iter().chain([&unfinished]) {
            fs::write(path, [0; 5000]).unwrap();
            let file = File::options().write(true).open(path).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        for (age, key) in [(30, "a"), (20, "b"), (10, "c")] {
            cache.store(key, &[0; 1000]);
            let file = File::options().write(true).open(cache.path(key)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
        }
        cache.load("a").unwrap();
        cache.shrink_to(2500).unwrap();
        assert_eq!(
            ["a", "b", "c"].map(|key| cache.load(key).is_some()),
            [true, false, true]
        );
        assert!(users.iter().all(|path| path.exists()));
        assert!(!unfinished.exists());
    }

    #[cfg(unix)]
    #[test]
    fn what_others_can_write_is_not_used() {
        use std::os::unix::fs::PermissionsExt;
        let set_mode =
            |path: &Path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
        let (root, cache) = cache();
        cache.store("key", b"binary");
        set_mode(&cache.path("key"), 0o666);
        assert_eq!(cache.load("key"), None);
        for (path, mode) in [
            (&*cache.folder, 0o770),
            (&cache.folder, 0o1777),
            (root.path(), 0o777),
        ] {
            set_mode(path, mode);
            assert!(Cache::open(&cache.folder).is_none(), "{mode:o}");
            set_mode(path, 0o700);
        }
        assert!(Cache::open(&cache.folder).is_some());
    }
}
