//! Single values that the worker remembers, each under a name.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::records::{encode, readable};
use crate::{Result, Store};

pub trait Fact: Serialize + DeserializeOwned + Default {
    const NAME: &'static str;
}

impl Store {
    pub fn fact<F: Fact>(&self) -> Result<F> {
        let body: Option<String> = self.value("SELECT body FROM facts WHERE name = ?", [F::NAME])?;
        Ok(body.and_then(|body| readable("facts", &body)).unwrap_or_default())
    }

    pub fn change_fact<F: Fact, T>(&self, change: impl FnOnce(&mut F) -> T) -> Result<T> {
        let mut fact = self.fact()?;
        let value = change(&mut fact);
        self.execute("REPLACE INTO facts VALUES (?, ?)", (F::NAME, encode("facts", &fact)?))?;
        Ok(value)
    }
}
