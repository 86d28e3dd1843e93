//! Opening, migrating and backing up the database.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::{Connection, OpenFlags};

use crate::{Error, Result, Store};

/// A migration only adds, so that an older agentbot can go on using the database.
struct Migration {
    sql: &'static str,
    /// The schema version of the oldest agentbot that may open the result.
    oldest_reader: usize,
}

const MIGRATIONS: &[Migration] = &[Migration { sql: include_str!("migrations/001.sql"), oldest_reader: 1 }];

impl Store {
    /// Creates or migrates the database as needed. A damaged one is left exactly as it is.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, MIGRATIONS)
    }

    /// A profile that has never run reads as an empty one.
    pub fn open_to_read(path: &Path) -> Result<Self> {
        if !path.try_exists()? {
            return Self::in_memory();
        }
        let db = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        checked_version(&db, MIGRATIONS)?;
        Ok(Self::new(db, None))
    }

    pub fn in_memory() -> Result<Self> {
        let mut db = Connection::open_in_memory()?;
        migrate(&mut db, 0, MIGRATIONS)?;
        Ok(Self::new(db, None))
    }

    fn open_with(path: &Path, migrations: &[Migration]) -> Result<Self> {
        if !path.try_exists()? {
            create(path, migrations)?;
        }
        let mut db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let version = checked_version(&db, migrations)?;
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
             PRAGMA journal_size_limit = 8000000;",
        )?;
        if version < migrations.len() {
            back_up(path, &backup_named(path, &format!("schema-{version}")))?;
            migrate(&mut db, version, migrations)?;
        }
        // SQLite follows a symlink, and keeps the log beside its target.
        Ok(Self::new(db, Some(with_suffix(&path.canonicalize()?, "-wal"))))
    }

    fn new(db: Connection, log: Option<PathBuf>) -> Self {
        db.set_prepared_statement_cache_capacity(96);
        // The last worker may have died between a commit and its sync.
        Self { db, log, unsynced: Cell::new(true) }
    }
}

fn connect(path: &Path, access: OpenFlags) -> Result<Connection> {
    // SQLite would take an empty file for a new database, and delete the log beside it.
    if fs::metadata(path)?.len() == 0 {
        return Err(Error::NotOurs);
    }
    Ok(Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?)
}

fn checked_version(db: &Connection, migrations: &[Migration]) -> Result<usize> {
    let version: usize = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version == 0 {
        return Err(Error::NotOurs);
    }
    let needs: usize =
        db.query_row("SELECT CAST(body AS INTEGER) FROM facts WHERE name = 'oldest_reader'", [], |row| row.get(0))?;
    if needs > migrations.len() {
        return Err(Error::TooNew { needs, has: migrations.len() });
    }
    Ok(version)
}

fn migrate(db: &mut Connection, from: usize, migrations: &[Migration]) -> Result<()> {
    let transaction = db.transaction()?;
    for (index, migration) in migrations.iter().enumerate().skip(from) {
        transaction.execute_batch(migration.sql)?;
        transaction.execute("REPLACE INTO facts VALUES ('oldest_reader', ?)", [migration.oldest_reader.to_string()])?;
        transaction.pragma_update(None, "user_version", index + 1)?;
    }
    Ok(transaction.commit()?)
}

/// The database appears whole or not at all, so that an empty file is always damage.
fn create(path: &Path, migrations: &[Migration]) -> Result<()> {
    // A log that was left when a database was moved away must not be played into this one.
    let log = with_suffix(path, "-wal");
    if log.try_exists()? {
        fs::rename(log, with_suffix(path, "-wal.orphaned"))?;
    }
    // Nor may this one's first backup replace the last of the database before it.
    if daily_backup(path).try_exists()? {
        let name = format!("before-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
        fs::rename(daily_backup(path), backup_named(path, &name))?;
    }
    write_whole(path, |draft| migrate(&mut Connection::open(draft)?, 0, migrations))
}

/// Copies the database while it is in use.
pub fn back_up(database: &Path, to: &Path) -> Result<()> {
    let source = connect(database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    write_whole(to, |draft| {
        source.execute("VACUUM INTO ?", [draft.to_string_lossy()])?;
        Ok(())
    })
}

fn write_whole(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let draft = with_suffix(path, ".draft");
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create(true).truncate(true).open(&draft)?;
    if let Err(error) = fill(&draft) {
        fs::remove_file(&draft)?;
        return Err(error);
    }
    file.sync_all()?;
    drop(file);
    Ok(fs::rename(draft, path)?)
}

pub fn daily_backup(database: &Path) -> PathBuf {
    backup_named(database, "daily")
}

pub fn newest_backup(database: &Path) -> Option<(PathBuf, SystemTime)> {
    let files = fs::read_dir(daily_backup(database).parent()?).ok()?.flatten();
    files
        .filter(|file| file.path().extension().is_some_and(|extension| extension == "db"))
        .filter_map(|file| Some((file.path(), file.metadata().ok()?.modified().ok()?)))
        .max_by_key(|(_, modified)| *modified)
}

fn backup_named(database: &Path, name: &str) -> PathBuf {
    database.with_file_name("agentbot-backups").join(format!("{name}.db"))
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: Migration = Migration { sql: MIGRATIONS[0].sql, oldest_reader: 1 };
    const ADDS: Migration = Migration { sql: "CREATE TABLE later (x)", oldest_reader: 1 };
    const BREAKS: Migration = Migration { sql: "CREATE TABLE latest (x)", oldest_reader: 3 };
    const FAILS: Migration = Migration { sql: "CREATE TABLE half (x); nonsense", oldest_reader: 1 };

    fn stored() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("agentbot.db");
        let store = Store::open_with(&path, &[FIRST]).unwrap();
        store.db.execute("INSERT INTO facts VALUES ('kept', '7')", []).unwrap();
        (folder, path)
    }

    fn version_and_fact(path: &Path) -> (usize, String) {
        let db = Connection::open(path).unwrap();
        let fact = db.query_row("SELECT body FROM facts WHERE name = 'kept'", [], |row| row.get(0)).unwrap();
        (db.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap(), fact)
    }

    #[test]
    fn a_migration_keeps_the_data_makes_a_backup_and_lets_the_old_version_back_in() {
        let (_folder, path) = stored();
        drop(Store::open_with(&path, &[FIRST, ADDS]).unwrap());
        assert_eq!(version_and_fact(&newest_backup(&path).unwrap().0), (1, "7".into()));
        drop(Store::open_with(&path, &[FIRST]).unwrap());
        assert_eq!(version_and_fact(&path), (2, "7".into()));
    }

    #[test]
    fn a_version_older_than_the_oldest_reader_is_refused() {
        let (_folder, path) = stored();
        drop(Store::open_with(&path, &[FIRST, ADDS, BREAKS]).unwrap());
        assert!(matches!(Store::open_with(&path, &[FIRST, ADDS]), Err(Error::TooNew { needs: 3, has: 2 })));
    }

    #[test]
    fn a_failed_migration_changes_nothing() {
        let (_folder, path) = stored();
        assert!(Store::open_with(&path, &[FIRST, ADDS, FAILS]).is_err());
        assert_eq!(version_and_fact(&path), (1, "7".into()));
    }

    #[test]
    fn starting_afresh_keeps_the_last_backup_from_being_replaced() {
        let (_folder, path) = stored();
        back_up(&path, &daily_backup(&path)).unwrap();
        fs::remove_file(&path).unwrap();
        drop(Store::open(&path).unwrap());
        assert!(!daily_backup(&path).exists());
        assert_eq!(version_and_fact(&newest_backup(&path).unwrap().0), (1, "7".into()));
    }

    #[test]
    fn an_empty_cut_or_overwritten_file_is_damage_and_is_kept() {
        let (_folder, path) = stored();
        let whole = fs::read(&path).unwrap();
        for bytes in [&[][..], &whole[..whole.len() / 2], &[b'x'; 9000]] {
            fs::write(&path, bytes).unwrap();
            assert!(Store::open(&path).is_err_and(|error| error.is_damage()), "{} bytes", bytes.len());
            assert!(fs::read(&path).unwrap() == bytes);
        }
    }
}
