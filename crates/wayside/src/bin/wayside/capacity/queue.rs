//! The M/M/1 queue of STEIM's model, as a table and as JSON.

use serde_json::{Map, Value, json};
use wayside_lang::wording::rounded;
use wayside_model::suggest::printable;

/// The equivalent rates of the paper's four nets.
const PAPER_RATES: [f64; 4] = [1.75, 3.66, 2.58, 2.12];

/// A net on a machine.
pub struct Queue {
    pub name: String,
    /// The net's equivalent rate, if it is known.
    pub rate: Option<f64>,
    pub service_rate: f64,
}

/// Each figure's name in JSON and in words.
pub const FIGURES: [(&str, &str); 4] = [
    ("utilisation", "utilisation I"),
    ("in_system", "in the system M(P)"),
    ("residence", "residence M(T)"),
    ("wait", "wait M(W)"),
];

impl Queue {
    pub fn of_net(name: String, rate: f64, speed: f64) -> Queue {
        Queue { name, rate: Some(rate), service_rate: rate * speed }
    }

    /// The paper rounds their service rates.
    pub fn of_paper(speed: f64) -> impl Iterator<Item = Queue> {
        PAPER_RATES.into_iter().zip(1..).map(move |(rate, number)| {
            let exact = Queue::of_net(format!("net {number}"), rate, speed);
            Queue {
                service_rate: exact.service_rate.round().max(exact.service_rate.min(1.0)),
                ..exact
            }
        })
    }

    pub fn is_stable(&self, arrivals: f64) -> bool {
        arrivals < self.service_rate
    }

    /// As [`FIGURES`] lists them. An unstable queue has only a utilisation.
    pub fn figures(&self, arrivals: f64) -> [Option<f64>; 4] {
        let utilisation = arrivals / self.service_rate;
        let residence = self.is_stable(arrivals).then(|| 1.0 / (self.service_rate - arrivals));
        [
            Some(utilisation),
            residence.map(|it| it * arrivals),
            residence,
            residence.map(|it| it * utilisation),
        ]
    }

    fn to_json(&self, arrivals: Option<f64>) -> Map<String, Value> {
        let mut fields = vec![("name", json!(self.name))];
        fields.extend(self.rate.map(|rate| ("rate", json!(rate))));
        fields.push(("service_rate", json!(self.service_rate)));
        if let Some(arrivals) = arrivals {
            fields.extend([
                ("arrival_rate", json!(arrivals)),
                ("stable", json!(self.is_stable(arrivals))),
            ]);
            fields.extend(
                FIGURES.iter().zip(self.figures(arrivals)).map(|(name, it)| (name.0, json!(it))),
            );
        }
        fields.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}

/// The fields of a single queue stand at the top too.
pub fn as_json(queues: &[Queue], arrivals: Option<f64>) -> Value {
    let mut all = if let [only] = queues { only.to_json(arrivals) } else { Map::new() };
    all.insert(
        "nets".into(),
        queues.iter().map(|it| Value::Object(it.to_json(arrivals))).collect(),
    );
    all.into()
}

/// The first column is aligned to the left, and the others to the right.
pub fn table(rows: &[Vec<String>]) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(width));
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| match column {
        0 => format!("{text:width$}"),
        _ => format!("  {text:>width$}"),
    };
    rows.iter()
        .map(|row| row.iter().zip(&widths).enumerate().map(cell).collect::<String>() + "\n")
        .collect()
}

pub fn as_text(queues: &[Queue], arrivals: Option<f64>) -> String {
    let number = |it: Option<f64>| it.map_or("-".into(), |it| rounded(it, 4).to_string());
    let figures = FIGURES.iter().map(|it| it.1).filter(|_| arrivals.is_some());
    let mut rows = vec![Vec::from_iter(
        ["net", "rate", "service rate V"].into_iter().chain(figures).map(String::from),
    )];
    let mut remarks = String::new();
    for queue in queues {
        let (name, figures) =
            (printable(&queue.name), arrivals.into_iter().flat_map(|it| queue.figures(it)));
        let numbers = [queue.rate, Some(queue.service_rate)].into_iter().chain(figures).map(number);
        rows.push([name.clone()].into_iter().chain(numbers).collect());
        if let Some(arrivals) = arrivals.filter(|it| !queue.is_stable(*it)) {
            let served = number(Some(queue.service_rate));
            remarks += &format!(
                "{name} is unstable: {arrivals} events arrive for every {served} it can serve, so its queue grows without bound\n"
            );
        }
    }
    table(&rows) + &remarks
}
