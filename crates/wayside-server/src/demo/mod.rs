//! A server with simulated traffic.

pub fn demo() {}
