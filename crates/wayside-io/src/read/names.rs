//! Tells from a column's name which role it may play, and in which unit.

use super::options::Role;

/// How well a name suits a role. Less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// `speed`, `vehicle.position.speed`.
    Usual,
    /// `velocity`.
    Other,
    /// `taxi_speed`.
    UnknownPrefix,
    /// `wind_speed`: it is about something other than the agent.
    Foreign,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fit {
    pub rank: Rank,
    /// As it is spelt or implied, whether or not it is known.
    pub unit: Option<String>,
    /// The value that stands for "unavailable".
    pub unavailable: Option<&'static str>,
}

/// The usual names of a role, then the others. Case and punctuation are left out.
fn names(role: Role) -> [&'static str; 2] {
    match role {
        Role::Id => [
            "id mmsi",
            "vehicle agent vessel device imei vin icao24 plate unit tracker tid name label",
        ],
        Role::Kind => ["kind", "type class category"],
        Role::Time => {
            ["time timestamp datetime", "t ts tst epoch utc date timestep recordedat seconds"]
        }
        Role::Start => ["start starttime timestart", "begin begintime"],
        Role::End => ["end endtime timeend", "finish"],
        Role::Lon => ["lon longitude lng", "long coordinates0"],
        Role::Lat => ["lat latitude", "coordinates1"],
        Role::X => ["x", "easting xcenter"],
        Role::Y => ["y", "northing ycenter"],
        Role::Row => ["row", ""],
        Role::Col => ["col column", ""],
        Role::Cells => ["cells", "cell loc location"],
        Role::Speed => ["speed vehiclev", "velocity spd sog speedoverground"],
        Role::Heading => ["heading", "bearing course cog hdg courseoverground vehicleangle"],
        Role::Accel => ["accel acceleration vehicleacc", ""],
        Role::Length => ["length", ""],
        Role::Width => ["width", ""],
    }
}

/// Prefixes that leave a name about the agent itself.
const OWN: &str = "vehicle veh agent vessel ship device tracker track object obj car bus truck unit asset \
    ego gps gnss ais position pos location loc coords coord geo geometry current ground true base fix \
    utc unix epoch local timestep properties data payload";

/// Prefixes that make it about something else.
const FOREIGN: &str = "wind max maximum min minimum avg average mean limit target engine wheel fan air \
    posted prev previous next delta diff relative rel angular vertical lateral stop route lane frame \
    row record message msg event zone road link edge segment direction dest destination origin \
    pickup dropoff start end arrival departure scheduled travel idle dwell wait leader";

/// Prefixes, besides those in [`OWN`], that make an id the id of something that moves.
const MOVERS: &str = "taxi cab van lorry coach tram train bike bicycle scooter moped boat ferry \
    aircraft plane drone uav robot agv forklift tractor trailer person pedestrian animal";

/// Words that end the name of a column of times.
const TIMES: &str = "time timestamp datetime ts epoch utc hour hours clock at update updated seen";

/// Words of [`FOREIGN`] that are about the record, whose time is the event's.
const RECORDS: &str = "row record message msg event frame";

fn has(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it == word)
}

/// A column's name, taken apart.
pub struct Name {
    words: Vec<String>,
    /// What stands in brackets at its end.
    pub note: Option<String>,
}

impl Name {
    pub fn new(name: &str) -> Name {
        let bracketed = name.strip_suffix([')', ']']).and_then(|it| it.split_once(['(', '[']));
        let (name, note) =
            bracketed.map_or((name, None), |(name, note)| (name, Some(note.trim().into())));
        let mut words: Vec<String> = Vec::new();
        let letters: Vec<char> = name.chars().collect();
        for (index, &letter) in letters.iter().enumerate().filter(|(_, it)| it.is_alphanumeric()) {
            let before = index.checked_sub(1).map_or(' ', |it| letters[it]);
            let starts_word = letters.get(index + 1).is_some_and(|next| next.is_lowercase());
            let is_hump = letter.is_uppercase() && (before.is_lowercase() || starts_word);
            match words.last_mut() {
                Some(word) if before.is_alphanumeric() && !is_hump => {
                    word.extend(letter.to_lowercase())
                }
                _ => words.push(letter.to_lowercase().collect()),
            }
        }
        Name { words, note }
    }

    /// Whether it is exactly `word`, but for case and punctuation.
    pub fn is(&self, word: &str) -> bool {
        self.words.concat() == word
    }

    /// Whether it may hold the dates that go with times of day.
    pub fn is_date(&self) -> bool {
        rank(&self.words, ["date day", ""], true).is_some_and(|rank| rank < Rank::Foreign)
    }

    pub fn is_about_a_mover(&self) -> bool {
        self.words.iter().rev().nth(1).is_some_and(|word| has(MOVERS, word))
    }

    /// Whether it names several things that move, or their positions.
    pub fn is_about_agents(&self) -> bool {
        let last = self.words.last().map_or("", String::as_str);
        ["s", "es"]
            .iter()
            .filter_map(|it| last.strip_suffix(it))
            .any(|it| has(OWN, it) || has(MOVERS, it))
    }

    pub fn is_about_time(&self) -> bool {
        self.words.last().is_some_and(|word| has(TIMES, word)) || self.fit(Role::Time).is_some()
    }

    /// Whether it names a time, and not that of something else such as an arrival.
    pub fn is_own_time(&self) -> bool {
        self.is_about_time() && self.words.iter().all(|it| !has(FOREIGN, it) || has(RECORDS, it))
    }

    pub fn fit(&self, role: Role) -> Option<Fit> {
        if role == Role::Kind && self.is("geometrytype") {
            return None;
        }
        // Short and common words mean too many things after an unknown prefix.
        let takes_any_prefix = matches!(
            role,
            Role::Id | Role::Time | Role::Lon | Role::Lat | Role::Speed | Role::Heading
        );
        (0..self.words.len().min(LONGEST_UNIT + 1)).find_map(|unit_words| {
            let (words, suffix) = self.words.split_at(self.words.len() - unit_words);
            let rank = rank(words, names(role), takes_any_prefix)?;
            let suffix = unit_of(suffix);
            let is_time_note =
                role.is_time() && has("us ns millis micros nanos utc gmt iso unix epoch", &suffix);
            if unit_words > 0 && !is_time_note && role.unit(&suffix).is_err() {
                return None;
            }
            let last = words.last().map_or("", String::as_str);
            let (implied, unavailable) = match last {
                "sog" => (Some("kn"), Some("102.3")),
                "cog" => (None, Some("360")),
                _ => ((words.concat() == "vehiclev").then_some("km/h"), None),
            };
            let said = if unit_words > 0 { Some(suffix) } else { self.note.clone() };
            Some(Fit { rank, unit: said.or(implied.map(String::from)), unavailable })
        })
    }

    /// The unit in a name that the user chose for `role`, whatever the rest of it says.
    pub fn unit(&self, role: Role) -> Option<String> {
        let suffixes = (1..self.words.len().min(LONGEST_UNIT + 1))
            .rev()
            .map(|count| unit_of(&self.words[self.words.len() - count..]));
        let mut known = suffixes.filter(|suffix| role.unit(suffix).is_ok());
        self.note.clone().or_else(|| known.next())
    }
}

/// In words, as in "in km per h".
const LONGEST_UNIT: usize = 4;

fn unit_of(words: &[String]) -> String {
    let words = match words {
        [first, rest @ ..] if first == "in" && !rest.is_empty() => rest,
        _ => words,
    };
    words.join("/").replace("/per/", "/")
}

fn rank(words: &[String], [usual, other]: [&str; 2], takes_any_prefix: bool) -> Option<Rank> {
    let of_name = |name: &str| match (has(usual, name), has(other, name)) {
        (true, _) => Some(Rank::Usual),
        (_, true) => Some(Rank::Other),
        _ => None,
    };
    // No name has more than three words.
    (words.len().saturating_sub(3)..words.len()).find_map(|split| {
        let (prefix, name) = (&words[..split], words[split..].concat());
        // `VEHICLEID` has no humps to split it at.
        let glued = || OWN.split_ascii_whitespace().find_map(|it| of_name(name.strip_prefix(it)?));
        let rank = of_name(&name)
            .or_else(|| glued().filter(|_| split + 1 == words.len() && name.len() > 5))?;
        if prefix.iter().all(|word| has(OWN, word)) {
            Some(rank)
        } else if prefix.iter().any(|word| has(FOREIGN, word)) {
            Some(Rank::Foreign)
        } else if prefix.last().is_some_and(|word| has(OWN, word)) {
            Some(rank)
        } else {
            (takes_any_prefix && rank == Rank::Usual).then_some(Rank::UnknownPrefix)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(name: &str) -> Option<(Role, Option<String>)> {
        let name = Name::new(name);
        let fits = Role::ALL.into_iter().filter_map(|role| Some((role, name.fit(role)?)));
        fits.filter(|(_, fit)| fit.rank < Rank::Foreign)
            .min_by_key(|(_, fit)| fit.rank)
            .map(|(role, fit)| (role, fit.unit))
    }

    #[test]
    fn usual_names_are_known_in_any_dress() {
        for (name, role, unit) in [
            ("VEHICLEID", Role::Id, None),
            ("Vehicle ID", Role::Id, None),
            ("taxi_id", Role::Id, None),
            ("BaseDateTime", Role::Time, None),
            ("timestamp_ms", Role::Time, Some("ms")),
            ("start_time", Role::Start, None),
            ("vehicle.position.latitude", Role::Lat, None),
            ("GPSLongitude", Role::Lon, None),
            ("Speed (km/h)", Role::Speed, Some("km/h")),
            ("speed_m_s", Role::Speed, Some("m/s")),
            ("speedKph", Role::Speed, Some("kph")),
            ("Speed in mph", Role::Speed, Some("mph")),
            ("speed_km_per_h", Role::Speed, Some("km/h")),
            ("time_in_ms", Role::Time, Some("ms")),
            ("SOG", Role::Speed, Some("kn")),
            ("VehicleV", Role::Speed, Some("km/h")),
            ("VehicleAcc", Role::Accel, None),
            ("x [ft]", Role::X, Some("ft")),
        ] {
            assert_eq!(reading(name), Some((role, unit.map(String::from))), "{name}");
        }
    }

    #[test]
    fn names_of_other_things_have_no_role() {
        for name in [
            "wind_speed",
            "speed_limit",
            "route_id",
            "assignmentType",
            "accel_x",
            "acc",
            "grid",
            "",
        ] {
            assert_eq!(reading(name), None, "{name}");
        }
    }
}
