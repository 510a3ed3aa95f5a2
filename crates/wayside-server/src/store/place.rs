//! Which database the store is in.

use std::path::{Path, PathBuf};

use wayside_runtime::RunError;

use super::{Db, Stored, sqlite};

pub enum Place {
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(std::sync::Arc<super::postgres::Address>),
}

impl Place {
    /// Relative paths in the URL start from `folder`.
    #[cfg_attr(not(feature = "postgres"), allow(unused_variables))]
    pub fn of_url(url: &str, folder: &Path) -> Result<Place, RunError> {
        let refuse = |why: &str| RunError::NotUnderstood(format!("in `database`: {why}"));
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(refuse("expected a URL such as postgres://USER:PASSWORD@HOST/DATABASE"));
        }
        #[cfg(feature = "postgres")]
        return match super::postgres::Address::parse(url, folder) {
            Ok(address) => Ok(Place::Postgres(address.into())),
            Err(why) => Err(refuse(&why.0)),
        };
        #[cfg(not(feature = "postgres"))]
        Err(refuse("this program was built without the feature `postgres`"))
    }

    pub(super) fn connect(&self, writes: bool) -> Stored<Db> {
        match self {
            Place::Sqlite(path) => sqlite::connect(path, writes),
            #[cfg(feature = "postgres")]
            Place::Postgres(address) => super::postgres::connect(address, writes),
        }
    }

    /// PostgreSQL usually takes 100 connections in all.
    pub(super) fn most_readers(&self) -> usize {
        if matches!(self, Place::Sqlite(_)) { usize::MAX } else { 32 }
    }
}
