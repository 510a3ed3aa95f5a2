//! The output of the traffic simulator SUMO.
//!
//! `tags` and `rows` read floating-car data, as XML and as CSV, into the same `report`s. `axes`
//! tells metres from degrees by the first of them, and `traffic` makes events of them, once
//! `identify` has found their `types`. `lights` reads the states of traffic lights.

mod axes;
mod classes;
mod clock;
mod identify;
mod lights;
mod report;
mod rows;
mod tags;
mod traffic;
mod types;

pub use lights::open_lights;
pub use rows::{is_table, open_table};
pub use tags::open_traffic;
pub use types::{VehicleTypes, open_types};
