//! The ready rules that `use` brings in. Each is a rules file in `library/`.
//!
//! One begins with a comment: a line that says what it finds, and then what input it needs. Its
//! `let`s are what users can set, unless hidden. Its last rule has its name, and any others are hidden.

pub struct Entry {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! entries {
    ($($name:literal),* $(,)?) => {
        &[$(Entry { name: $name, text: include_str!(concat!("../library/", $name, ".rules")) }),*]
    };
}

pub const ENTRIES: &[Entry] = entries![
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
];

pub fn find(name: &str) -> Option<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.name == name)
}

impl Entry {
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("# ")
    }
}
