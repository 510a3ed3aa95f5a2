//! The ready rules that `use` brings in. Each is a rules file in `library/`.
//!
//! One begins with a comment: a line that says what it finds, and then what input it needs. Its
//! `let`s are what users can set, unless hidden. Its last rule has its name, and any others are hidden.
//! The line `include calls` stands for `calls.part`, which the rules on timetables share.

use std::sync::LazyLock;

pub struct Entry {
    pub name: &'static str,
    /// What it is listed under.
    pub heading: &'static str,
    pub text: &'static str,
}

macro_rules! entries {
    ($($heading:literal: [$($name:literal),* $(,)?]),* $(,)?) => {
        vec![$($(Entry::new($name, $heading, include_str!(concat!("../library/", $name, ".rules")))),*),*]
    };
}

pub static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    entries![
        "V2X": [
            "forward_collision",
            "head_on_collision",
            "intersection_collision",
            "vulnerable_road_user",
            "emergency_brake_light",
            "blind_spot",
            "lane_change",
            "overtaking",
            "turn_across_traffic",
            "stopped_vehicle",
            "loss_of_control",
            "road_hazard",
            "emergency_vehicle",
            "speed_limit",
            "wrong_way",
            "congestion",
            "red_light",
            "red_light_ahead",
            "failure_to_stop",
            "green_wave",
            "too_fast_in_the_dark",
        ],
        "Transit": ["punctuality", "early_departure", "bunching", "off_route"],
        "Fleets": [
            "visit",
            "idling",
            "after_hours",
            "speeding",
            "harsh_driving",
            "signal_lost",
            "rendezvous",
            "daily_distance",
        ],
    ]
});

pub fn find(name: &str) -> Option<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.name == name)
}

impl Entry {
    fn new(name: &'static str, heading: &'static str, text: &'static str) -> Entry {
        let text = text.split_once("include calls").map_or(text, |(before, after)| {
            [before, include_str!("../library/calls.part").trim_end(), after].concat().leak()
        });
        Entry { name, heading, text }
    }

    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("# ")
    }
}
