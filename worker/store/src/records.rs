//! Reading and writing the tables that hold one JSON record a row.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, Store};

pub trait Record: Serialize + DeserializeOwned {
    type Id: Copy;
    const TABLE: &'static str;
    /// Whether a change must be on disk before anything follows from it.
    const SYNCED: bool;

    fn id(&self) -> Self::Id;
    fn to_number(id: Self::Id) -> u64;
    fn from_number(number: u64) -> Self::Id;
}

macro_rules! record {
    ($record:ty, $id:ident, $table:literal, synced: $synced:literal) => {
        impl $crate::Record for $record {
            type Id = $id;
            const TABLE: &'static str = $table;
            const SYNCED: bool = $synced;

            fn id(&self) -> $id {
                self.id
            }

            fn to_number(id: $id) -> u64 {
                id.0
            }

            fn from_number(number: u64) -> $id {
                $id(number)
            }
        }
    };
}
pub(crate) use record;

impl Store {
    /// Stores a new record under an id that has never been used.
    pub fn add<R: Record>(&self, build: impl FnOnce(R::Id) -> R) -> Result<R> {
        let record = build(R::from_number(self.last_id(R::TABLE)? + 1));
        self.write(&record, &format!("INSERT INTO {} (id, body) VALUES (?, ?)", R::TABLE))?;
        Ok(record)
    }

    pub fn save<R: Record>(&self, record: &R) -> Result<()> {
        self.write(record, &format!("UPDATE {} SET body = ?2 WHERE id = ?1", R::TABLE))
    }

    pub fn change<R: Record>(&self, id: R::Id, change: impl FnOnce(&mut R)) -> Result<R> {
        let mut record = self.get(id)?;
        change(&mut record);
        self.save(&record)?;
        Ok(record)
    }

    pub fn remove<R: Record>(&self, id: R::Id) -> Result<()> {
        self.execute(&format!("DELETE FROM {} WHERE id = ?", R::TABLE), [R::to_number(id)])?;
        Ok(())
    }

    pub fn get<R: Record>(&self, id: R::Id) -> Result<R> {
        self.find(id)?.ok_or_else(|| Error::Record { table: R::TABLE, cause: format!("id {}", R::to_number(id)) })
    }

    pub fn find<R: Record>(&self, id: R::Id) -> Result<Option<R>> {
        // An id that a person typed may be beyond SQLite's integers.
        let Ok(id) = i64::try_from(R::to_number(id)) else { return Ok(None) };
        let body: Option<String> = self.value(&format!("SELECT body FROM {} WHERE id = ?", R::TABLE), [id])?;
        body.map(|body| decode(R::TABLE, &body)).transpose()
    }

    /// Leaves out a record that cannot be read, so that it does not hide the others.
    pub(crate) fn select<R: Record>(&self, clause: &str, params: impl Params) -> Result<Vec<R>> {
        self.decoded(R::TABLE, &format!("SELECT body FROM {} {clause}", R::TABLE), params)
    }

    pub(crate) fn first<R: Record>(&self, clause: &str, params: impl Params) -> Result<Option<R>> {
        let mut statement = self.db.prepare_cached(&format!("SELECT body FROM {} {clause}", R::TABLE))?;
        for body in statement.query_map(params, |row| row.get::<_, String>(0))? {
            if let Some(record) = readable(R::TABLE, &body?) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// The JSON in the first column of each row, less what cannot be read.
    pub(crate) fn decoded<T: DeserializeOwned>(
        &self,
        table: &'static str,
        sql: &str,
        params: impl Params,
    ) -> Result<Vec<T>> {
        let mut statement = self.db.prepare_cached(sql)?;
        let rows = statement.query_map(params, |row| Ok(readable(table, row.get_ref(0)?.as_str()?)))?;
        Ok(rows.filter_map(rusqlite::Result::transpose).collect::<rusqlite::Result<_>>()?)
    }

    pub(crate) fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?.flatten())
    }

    pub(crate) fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    pub(crate) fn last_id(&self, table: &str) -> Result<u64> {
        Ok(self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", [table])?.unwrap_or(0))
    }

    fn write<R: Record>(&self, record: &R, sql: &str) -> Result<()> {
        self.execute(sql, (R::to_number(record.id()), encode(R::TABLE, record)?))?;
        self.unsynced.set(self.unsynced.get() || R::SYNCED);
        Ok(())
    }
}

pub(crate) fn encode(table: &'static str, value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Record { table, cause: error.to_string() })
}

pub(crate) fn decode<T: DeserializeOwned>(table: &'static str, body: &str) -> Result<T> {
    // The error's own text can quote the record.
    serde_json::from_str(body).map_err(|error| Error::Record { table, cause: format!("at byte {}", error.column()) })
}

pub(crate) fn readable<T: DeserializeOwned>(table: &'static str, body: &str) -> Option<T> {
    decode(table, body).inspect_err(|error| tracing::warn!("{error}")).ok()
}

/// A time as the derived columns hold it.
pub(crate) fn seconds(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}
