//! Users and their rights.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Json, Store, Stored, values};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Administer,
    Send,
    Subscribe,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rights {
    pub roles: BTreeSet<Role>,
    /// The streams that the user may send or subscribe to. `*` stands for all.
    #[serde(default)]
    pub streams: BTreeSet<String>,
}

impl Rights {
    pub const EVERY_STREAM: &str = "*";

    pub fn all() -> Rights {
        let roles = [Role::Administer, Role::Send, Role::Subscribe].into();
        Rights { roles, streams: [Rights::EVERY_STREAM.into()].into() }
    }

    pub fn has(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    pub fn reaches(&self, stream: &str) -> bool {
        self.streams.contains(stream) || self.streams.contains(Rights::EVERY_STREAM)
    }

    pub fn may(&self, role: Role, stream: &str) -> bool {
        self.has(role) && self.reaches(stream)
    }

    /// Whether the user may know that the stream is there, and how it is doing.
    pub fn sees(&self, stream: &str) -> bool {
        self.has(Role::Administer) || self.reaches(stream)
    }
}

pub struct User {
    pub number: u64,
    pub name: String,
    pub rights: Rights,
    pub token_hash: String,
}

fn user((number, name, Json(rights), token_hash): (u64, String, Json<Rights>, String)) -> User {
    User { number, name, rights, token_hash }
}

impl Store {
    pub fn users(&self) -> Stored<Vec<User>> {
        let sql = "SELECT number, name, rights, token_hash FROM users ORDER BY number";
        Ok(self.read(|db| db.rows(sql, &[]))?.into_iter().map(user).collect())
    }

    pub fn put_user(&self, name: &str, rights: &Rights, token_hash: &str) -> Stored<User> {
        let sql = "INSERT INTO users (name, rights, token_hash) VALUES ($1, $2, $3)
            ON CONFLICT (name) DO UPDATE SET rights = $2, token_hash = $3
            RETURNING number, name, rights, token_hash";
        self.write(|db| db.value(sql, values![name, Json(rights), token_hash])).map(user)
    }

    /// Their subscriptions, uploads and matches go with them.
    pub fn remove_user(&self, number: u64) -> Stored<()> {
        self.write(|db| {
            let sql = "INSERT INTO facts (name, value) VALUES ('last_subscription', $1)
                ON CONFLICT (name) DO UPDATE SET value = $1";
            db.execute(sql, values![super::subscriptions::last_number(db)?.to_string()])?;
            db.execute("DELETE FROM users WHERE number = $1", values![number]).map(drop)
        })
    }
}
