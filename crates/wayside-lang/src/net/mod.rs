//! The Petri net.
