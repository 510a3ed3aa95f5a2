//! How much of a fleet this machine's server could take, measured with rules and a sample.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};
use wayside_lang::program::Program;
use wayside_lang::wording::rounded;
use wayside_model::suggest::printable;
use wayside_model::time::Duration;
use wayside_model::unit::{Dimension, parse_quantity};
use wayside_runtime::{Inputs, RunError, Sample, counted, grouped};
use wayside_server::{Rehearsal, Script, rehearse};

use super::Format;
use super::costs::{Cost, costliest};
use super::forecast::{Forecast, STAGES};
use super::queue::{Queue, table};
use crate::arguments::{self, Reading};
use crate::rules::RulesFile;
use crate::{Failure, terminal};

const SMALL_SAMPLE: usize = 5_000;
/// Shares of the highest rate, at which the delay is given.
const LOADS: [f64; 6] = [0.1, 0.3, 0.5, 0.7, 0.8, 0.9];
const USUAL_INTERVALS: [Duration; 4] =
    [Duration(100), Duration(1_000), Duration(10_000), Duration(30_000)];

#[derive(Args)]
#[command(next_help_heading = "Measuring on this machine")]
pub struct Measuring {
    /// Events like those to come, to measure the rules with; the first 500,000 are used
    #[arg(value_name = "SAMPLE", help_heading = None::<&str>, conflicts_with_all = ["service_rate", "net", "paper", "arrival_rate", "speed", "rate"])]
    pub samples: Vec<PathBuf>,
    /// The mean delay that is allowed, on top of the stream's lateness
    #[arg(long, value_name = "DURATION", default_value = "1 s", value_parser = period, requires = "samples")]
    delay: Duration,
    /// How often a vehicle reports [default: as in the sample]
    #[arg(long, value_name = "DURATION", value_parser = period, requires = "samples")]
    every: Option<Duration>,
    /// How many events each request brings
    #[arg(long, value_name = "N", default_value = "1000", value_parser = clap::value_parser!(u32).range(1..=250_000), requires = "samples")]
    body_events: u32,
    /// A folder on the disk that the server's data would be on [default: the temporary folder]
    #[arg(long, value_name = "DIR", requires = "samples")]
    data: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

fn period(text: &str) -> Result<Duration, String> {
    let period = parse_quantity(text, Dimension::DURATION).map(Duration::from_seconds)?;
    if period > Duration::ZERO { Ok(period) } else { Err("it must be at least 1 ms".into()) }
}

struct Report {
    program: Program,
    sample: usize,
    measured: Rehearsal,
    forecast: Forecast,
    delay: Duration,
    every: Duration,
    costs: Vec<Cost>,
}

impl Measuring {
    pub fn report(&self, rules: &Path, format: Format) -> Result<String, Failure> {
        if matches!(format, Format::Svg) {
            let why =
                "only the queue model is drawn; leave out the sample, or ask for text or json";
            return Err(RunError::NotUnderstood(why.into()).into());
        }
        let file = RulesFile::read(rules, &self.samples)?;
        let inputs = Inputs::open(arguments::sources(&self.samples), self.reading.options())?;
        let program = file.compile(Some(inputs.schema()))?;
        terminal::remarks(&inputs.remarks(&program), false);
        let sample = Sample::read(inputs, &program)?;
        if sample.events() < SMALL_SAMPLE {
            terminal::note(
                "the sample is small, so the figures are rough, and each rule's cost is mostly that of starting",
            );
        }
        let measured = rehearse(&Script {
            source: file.source(),
            program: &program,
            beside: rules.parent().unwrap_or(rules),
            sample: &sample,
            body_events: self.body_events as usize,
            scratch: &self.data.clone().unwrap_or_else(std::env::temp_dir),
        })?;
        let forecast = Forecast {
            stages: measured.stages.map(|it| it / measured.events.max(1) as f64),
            together: measured.together,
            sync: measured.sync,
            queue: measured.queue as f64,
            body_events: self.body_events.into(),
            cores: measured.cores as f64,
        };
        let costs =
            costliest(&program, &sample, measured.stages[2] / measured.matches.max(1) as f64);
        let every = self.every.or(sample.interval()).unwrap_or(Duration::SECOND);
        let report = Report {
            program,
            sample: sample.events(),
            measured,
            forecast,
            delay: self.delay,
            every,
            costs,
        };
        Ok(if let Format::Json = format {
            format!("{:#}\n", report.as_json())
        } else {
            report.as_text()
        })
    }
}

/// To the two digits that a measurement is good for, rounded down.
fn roughly(number: f64) -> u64 {
    let unit = 10u64.pow((number as u64).checked_ilog10().unwrap_or(0).saturating_sub(1));
    number as u64 / unit * unit
}

fn micros(seconds: f64) -> String {
    rounded(seconds * 1e6, 2).to_string()
}

impl Report {
    fn rate(&self) -> f64 {
        self.forecast.rate_within(self.delay.seconds())
    }

    fn matches_per_event(&self) -> f64 {
        self.measured.matches as f64 / self.measured.events.max(1) as f64
    }

    fn as_json(&self) -> Value {
        let (Report { forecast, measured, .. }, (highest, limit)) =
            (self, self.forecast.highest_rate());
        let stage = |(name, seconds)| json!({"name": name, "seconds_per_event": seconds});
        let cost = |it: &Cost| {
            let names =
                Vec::from_iter(self.program.rules[it.rules.clone()].iter().map(|it| &it.name));
            json!({"rules": names, "seconds_per_event": it.seconds, "matches": it.matches})
        };
        let point = |load: f64| {
            let queue = Queue { name: String::new(), rate: None, service_rate: highest };
            let rate = load * highest;
            json!({"rate": rate, "delay": forecast.delay(rate), "mm1_residence": queue.figures(rate)[2]})
        };
        json!({
            "vehicles": (self.rate() * self.every.seconds()) as u64,
            "every": self.every.seconds(),
            "delay": self.delay.seconds(),
            "rate": self.rate(),
            "highest_rate": highest,
            "limited_by": limit,
            "matches_per_event": self.matches_per_event(),
            "sample_events": self.sample,
            "measured_events": measured.events,
            "body_events": forecast.body_events as u64,
            "cores": forecast.cores as u64,
            "sync": forecast.sync,
            "stages": Vec::from_iter(STAGES.into_iter().zip(forecast.stages).map(stage)),
            "together": forecast.together,
            "delays": LOADS.map(point),
            "costliest": Vec::from_iter(self.costs.iter().map(cost)),
        })
    }

    fn verdict(&self) -> String {
        let (Report { delay, every, .. }, rate) = (self, self.rate());
        if rate == 0.0 {
            let least = rounded(self.forecast.delay(0.0) * 1e3, 2);
            return format!(
                "no load fits within {delay}: even an idle stream takes {least} ms for a request\n"
            );
        }
        let vehicles = |every: Duration| grouped(roughly(rate * every.seconds()));
        let others = USUAL_INTERVALS.iter().filter(|it| *it != every);
        format!(
            "about {} vehicles that report every {every} fit within a mean delay of {delay}\n\
             that is {} events and {} matches a second; or {}\n",
            vehicles(*every),
            grouped(roughly(rate)),
            grouped(roughly(rate * self.matches_per_event())),
            Vec::from_iter(others.map(|&it| format!("{} every {it}", vehicles(it)))).join(", "),
        )
    }

    fn as_text(&self) -> String {
        let (Report { forecast, measured, .. }, (highest, limit)) =
            (self, self.forecast.highest_rate());
        let row = |cells: [&str; 3]| cells.map(String::from).to_vec();
        let mut stages = vec![row(["stage", "µs an event", "events a second"])];
        for ((name, seconds), rate) in STAGES.into_iter().zip(forecast.stages).zip(forecast.rates())
        {
            let rate = if rate.is_finite() { grouped(roughly(rate)) } else { "-".into() };
            stages.push(row([name, &micros(seconds), &rate]));
        }
        let together = |rate: f64| row(["all at once", "", &grouped(roughly(rate))]);
        stages.extend(forecast.together.map(together));
        let mut costs = vec![row(["costliest rules, each alone", "µs an event", "matches"])];
        for Cost { rules, seconds, matches } in &self.costs {
            let name = |position: usize| printable(&self.program.rules[position].name);
            let names = match rules.len() {
                1 => name(rules.start),
                count => {
                    format!("the {count} from {} to {}", name(rules.start), name(rules.end - 1))
                }
            };
            costs.push(row([&names, &micros(*seconds), &grouped(*matches as u64)]));
        }
        let repeated =
            if measured.events > self.sample as u64 { ", played over and over" } else { "" };
        format!(
            "{}the highest rate is {} events a second, limited by: {limit}\n\n{}\n{}\n\
             measured on {} with a sample of {}{repeated}, in requests of {}; a sync takes {} ms\n",
            self.verdict(),
            grouped(roughly(highest)),
            table(&stages),
            table(&costs),
            counted(forecast.cores as u64, "core", "cores"),
            counted(self.sample as u64, "event", "events"),
            grouped(forecast.body_events as u64),
            rounded(forecast.sync * 1e3, 2),
        )
    }
}
