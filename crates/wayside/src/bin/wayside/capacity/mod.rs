//! `wayside capacity`.

#[cfg(feature = "server")]
mod costs;
mod curves;
#[cfg(feature = "server")]
mod forecast;
#[cfg(feature = "server")]
mod measure;
mod queue;
mod rates;

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, ValueEnum};
use wayside_model::suggest::list;
use wayside_runtime::RunError;

use self::queue::Queue;
use self::rates::{Kind, RateNet, USUAL_RATES};
use crate::recording::{deliver, format_of};
use crate::rules::RulesFile;
use crate::{Failure, terminal};

#[derive(Args)]
#[command(group(ArgGroup::new("nets").required(true).multiple(true).args(["rules", "service_rate", "net", "paper"])))]
pub struct Capacity {
    /// A file of rules
    rules: Option<PathBuf>,
    /// How to write it; svg draws the model's four curves [default: by the file's ending, else text]
    #[arg(short, long, value_enum)]
    format: Option<Format>,
    /// Write it here
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    model: Model,
    #[cfg(feature = "server")]
    #[command(flatten)]
    measuring: measure::Measuring,
}

#[derive(Args)]
#[command(next_help_heading = "The queue model")]
struct Model {
    /// The events that arrive in a unit of time
    #[arg(long, value_name = "S", value_parser = not_negative, allow_negative_numbers = true)]
    arrival_rate: Option<f64>,
    /// The events that can be served in a unit of time; give several to compare them
    #[arg(long, value_name = "V", value_parser = positive, value_delimiter = ',', allow_negative_numbers = true)]
    service_rate: Vec<f64>,
    /// A net of transitions' rates, in series (;), in parallel (||) and by choice (+), as in "3 ; (6 || 12)"
    #[arg(long, value_name = "RATES", value_parser = named_net)]
    net: Vec<(String, RateNet)>,
    /// The STEIM paper's four nets
    #[arg(long)]
    paper: bool,
    /// The machine's speed, which turns a net's rate into a service rate
    #[arg(long, value_name = "K", default_value = "50", value_parser = positive)]
    speed: f64,
    /// The rate of a rule's tests of one kind [default: place=3 time=6 other=12 speed=20 id=26]
    #[arg(long, value_name = "KIND=RATE", value_parser = rate_of_kind)]
    rate: Vec<(Kind, f64)>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Svg,
}

/// Far enough from the ends of a double that no figure overflows.
fn positive(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|it| (1e-12..=1e15).contains(it));
    number.ok_or("expected a number above 0, from 1e-12 to 1e15".into())
}

fn not_negative(text: &str) -> Result<f64, String> {
    if text.trim().parse() == Ok(0.0) { Ok(0.0) } else { positive(text) }
}

fn named_net(text: &str) -> Result<(String, RateNet), String> {
    Ok((text.trim().into(), RateNet::parse(text)?))
}

fn rate_of_kind(text: &str) -> Result<(Kind, f64), String> {
    let kind = text
        .split_once('=')
        .and_then(|(kind, rate)| Some((Kind::from_str(kind, true).ok()?, rate)));
    let (kind, rate) =
        kind.ok_or("expected one of place, time, other, speed and id, then `=` and a rate")?;
    Ok((kind, positive(rate)?))
}

pub fn capacity(arguments: Capacity) -> Result<(), Failure> {
    let Capacity { rules, format, output, model, .. } = &arguments;
    let format = format_of(*format, output.as_deref())?.unwrap_or(Format::Text);
    #[cfg(feature = "server")]
    if let (Some(rules), samples @ [_, ..]) = (rules, &arguments.measuring.samples[..]) {
        let text = arguments.measuring.report(rules, format)?;
        return Ok(deliver(&text, output.as_deref(), samples.iter().chain([rules]).cloned())?);
    }
    Ok(deliver(&model.report(rules.as_deref(), format)?, output.as_deref(), rules.clone())?)
}

impl Model {
    fn report(&self, rules: Option<&Path>, format: Format) -> Result<String, Failure> {
        let mut queues = Vec::from_iter(Queue::of_paper(self.speed).filter(|_| self.paper));
        queues.extend(rules.map(|path| self.of_rules(path)).transpose()?.into_iter().flatten());
        queues.extend(
            self.net.iter().map(|(name, net)| Queue::of_net(name.clone(), net.rate(), self.speed)),
        );
        for (&service_rate, number) in self.service_rate.iter().zip(1..) {
            queues.push(Queue { name: format!("queue {number}"), rate: None, service_rate });
        }
        Ok(match format {
            Format::Text => queue::as_text(&queues, self.arrival_rate),
            Format::Json => format!("{:#}\n", queue::as_json(&queues, self.arrival_rate)),
            Format::Svg => curves::as_svg(&queues, self.arrival_rate),
        })
    }

    fn of_rules(&self, path: &Path) -> Result<Vec<Queue>, Failure> {
        let (program, mut rates) = (RulesFile::read(path, &[])?.compile(None)?, USUAL_RATES);
        self.rate.iter().for_each(|&(kind, rate)| rates[kind as usize] = rate);
        let (mut queues, mut others) = (Vec::new(), Vec::new());
        for rule in &program.rules {
            match RateNet::of_rule(rule, &rates) {
                Some(net) => queues.push(Queue::of_net(rule.name.clone(), net.rate(), self.speed)),
                None => others.push(rule.name.as_str()),
            }
        }
        let left_out = format!(
            "the queue model is of rules that test one event by itself, so it leaves out {}\n  \
             to measure any rules on this machine, name a sample of events and a `--delay`",
            list(others.iter().copied())
        );
        if queues.is_empty() {
            return Err(RunError::NotUnderstood(left_out).into());
        }
        if !others.is_empty() {
            terminal::note(&left_out);
        }
        Ok(queues)
    }
}
