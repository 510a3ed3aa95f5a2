//! How a stream keeps time and reads its input. Requests and the store spell this alike.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wayside_io::{ReadOptions, Role, parse_encoding, parse_timezone};
use wayside_model::time::Duration;
use wayside_runtime::live::{self, Timing};

use crate::times::Period;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    Live,
    Recorded,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StreamSettings {
    /// Whether time follows the wall clock or the newest event. It cannot change.
    pub clock: Clock,
    /// How long to wait for events that are out of order.
    #[schema(value_type = String)]
    lateness: Period,
    /// How far ahead of the server's clock an event may be.
    #[schema(value_type = String)]
    future: Period,
    /// The longest that time waits for a backlog after a restart.
    #[schema(value_type = String)]
    catch_up: Period,
    /// How long a live feed may be silent before that is an outage.
    #[schema(value_type = String)]
    pub outage_after: Period,
    /// By role, as `--column`.
    columns: BTreeMap<String, String>,
    /// By role, as `--unit`.
    units: BTreeMap<String, String>,
    time_format: Option<String>,
    input_timezone: Option<String>,
    no_header: bool,
    encoding: Option<String>,
}

impl Default for StreamSettings {
    fn default() -> StreamSettings {
        let Timing { lateness, future, catch_up, .. } = Timing::default();
        StreamSettings {
            clock: Clock::Live,
            lateness: Period(lateness),
            future: Period(future),
            catch_up: Period(catch_up),
            outage_after: Period(Duration::MINUTE),
            columns: BTreeMap::new(),
            units: BTreeMap::new(),
            time_format: None,
            input_timezone: None,
            no_header: false,
            encoding: None,
        }
    }
}

impl StreamSettings {
    pub fn timing(&self) -> Timing {
        let clock = match self.clock {
            Clock::Live => live::Clock::Live,
            Clock::Recorded => live::Clock::Recorded,
        };
        Timing {
            clock,
            lateness: self.lateness.0,
            future: self.future.0,
            catch_up: self.catch_up.0,
        }
    }

    pub fn read_options(&self) -> Result<ReadOptions, String> {
        let column = |(role, name): (&String, &String)| Ok((role.parse()?, name.trim().into()));
        let unit = |(role, unit): (&String, &String)| {
            let role: Role = role.parse()?;
            Ok((role, role.unit(unit.trim())?))
        };
        Ok(ReadOptions {
            columns: self.columns.iter().map(column).collect::<Result<_, String>>()?,
            units: self.units.iter().map(unit).collect::<Result<_, String>>()?,
            time_format: self.time_format.as_deref().map(str::parse).transpose()?,
            timezone: self.input_timezone.as_deref().map(parse_timezone).transpose()?,
            no_header: self.no_header,
            encoding: self.encoding.as_deref().map(parse_encoding).transpose()?,
            ..ReadOptions::default()
        })
    }
}
