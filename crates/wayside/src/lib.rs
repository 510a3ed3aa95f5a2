//! Finds events in streams of moving vehicles.
