//! Internal to Wayside: only the `wayside` crate is a stable interface.
