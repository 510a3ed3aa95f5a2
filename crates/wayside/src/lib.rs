//! Finds events in streams of moving vehicles.
//!
//! Compile [`Rules`], push [`Event`]s into an [`Engine`], and take its [`Match`]es. They are the
//! same as `wayside run` gives for the same events.
//!
//! ```
//! use std::time::{Duration, SystemTime};
//!
//! use wayside::{Engine, Event, EventForm, Rules, Value};
//!
//! let rules = Rules::compile(
//!     "rule speeding each v when episode v(speed > 50 km/h) emit top = max(v.speed) as km/h",
//!     EventForm::lon_lat(),
//! )?;
//! let mut engine = Engine::new(&rules);
//! let start = SystemTime::now();
//! for (second, speed) in [(0, 12.0), (10, 15.0), (20, 20.0), (30, 9.0)] {
//!     engine.push(Event::new("bus-7", start + Duration::from_secs(second)).speed(speed))?;
//! }
//! let matches = engine.finish();
//!
//! assert_eq!(matches.len(), 1);
//! assert_eq!(matches[0].subject("v"), Some("bus-7"));
//! assert_eq!(matches[0].value("top"), Some(Value::Number(72.0)));
//! # Ok::<(), wayside::Error>(())
//! ```
//!
//! Times round to the millisecond. Quantities are in metres, seconds and degrees.
//!
//! The default feature `command` builds the `wayside` command. The library does not need it.
#![warn(missing_docs)]

mod engine;
mod error;
mod event;
mod matches;
mod options;
mod rules;
mod time;
mod warning;

pub use engine::Engine;
pub use error::{Error, ErrorKind};
pub use event::{Event, EventForm};
pub use matches::{Match, Value};
pub use options::Options;
pub use rules::Rules;
pub use warning::Warning;
