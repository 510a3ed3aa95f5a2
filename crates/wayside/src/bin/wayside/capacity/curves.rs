//! The paper's four curves against the arrival rate, with a line for each net.

use wayside_lang::markup::{LETTER_WIDTH, Paint, columns, label, picture, wrap};
use wayside_lang::wording::rounded;

use super::queue::{FIGURES, Queue};

const PLOT: (f64, f64) = (360.0, 200.0);
/// A plot with its axes and its title.
const PANEL: (f64, f64) = (450.0, 290.0);
const CORNER: (f64, f64) = (70.0, 40.0);
/// The axes reach what the slowest net has at this utilisation.
const SHOWN_UP_TO: f64 = 0.95;
const POINTS: u32 = 120;

const PAINTS: [Paint<'static>; 8] = [
    (".grid", "stroke", "#e1e5ea", "#2b333c"),
    (".mark", "stroke", "#5a6573", "#9ba7b5"),
    (".net0", "stroke", "#1f6fc5", "#6ba6ee"),
    (".net1", "stroke", "#d1620a", "#f5a55b"),
    (".net2", "stroke", "#1d8a5b", "#5fc684"),
    (".net3", "stroke", "#a3449b", "#dc8fd5"),
    (".net4", "stroke", "#8a7400", "#d8c34a"),
    (".net5", "stroke", "#39434f", "#c3ccd6"),
];

/// Round values from 0 to at least `most`.
fn ticks(most: f64) -> Vec<f64> {
    let power = 10f64.powf((most / 5.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|it| it * power * 5.0 >= most).unwrap_or(10.0) * power;
    let count = (most / step - 1e-9).ceil().clamp(1.0, 10.0) as u32;
    (0..=count).map(|it| rounded(f64::from(it) * step, 6)).collect()
}

fn line(net: usize, path: &str) -> String {
    let dashes = ["none", "7 4", "2 3"][net / 6 % 3];
    format!(
        "<path class=\"net{}\" fill=\"none\" stroke-width=\"2\" stroke-dasharray=\"{dashes}\" d=\"{path}\"/>\n",
        net % 6
    )
}

fn panel(figure: usize, queues: &[Queue], arrivals: Option<f64>) -> String {
    let fastest = queues.iter().map(|it| it.service_rate).fold(arrivals.unwrap_or(0.0), f64::max);
    let highest = queues.iter().filter_map(|it| it.figures(it.service_rate * SHOWN_UP_TO)[figure]);
    let (across, up) = (ticks(fastest), ticks(highest.fold(0.0, f64::max)));
    let (right, top) = (across[across.len() - 1], up[up.len() - 1]);
    let x = |rate: f64| rate / right * PLOT.0;
    let y = |value: f64| (1.0 - value / top) * PLOT.1;
    let mut svg = label((0.0, -14.0), "font-weight=\"bold\"", FIGURES[figure].1);
    for tick in up {
        svg += &format!("<path class=\"grid\" d=\"M0 {:.1}h{}\"/>\n", y(tick), PLOT.0);
        svg +=
            &label((-8.0, y(tick) + 4.0), "class=\"faint\" text-anchor=\"end\"", &tick.to_string());
    }
    let centred = "class=\"faint\" text-anchor=\"middle\"";
    svg.extend(
        across.iter().map(|&tick| label((x(tick), PLOT.1 + 18.0), centred, &tick.to_string())),
    );
    svg += &label((PLOT.0 / 2.0, PLOT.1 + 36.0), centred, "arrival rate S");
    svg.extend(arrivals.map(|it| {
        format!(
            "<path class=\"mark\" stroke-dasharray=\"3 3\" d=\"M{:.1} 0v{}\"/>\n",
            x(it),
            PLOT.1
        )
    }));
    for (net, queue) in queues.iter().enumerate() {
        let (mut points, mut before) = (Vec::new(), (0.0, 0.0));
        // Closer together where it steepens.
        for share in (0..POINTS).map(|it| 1.0 - (1.0 - f64::from(it) / f64::from(POINTS)).powi(3)) {
            let rate = share * queue.service_rate;
            let value = queue.figures(rate)[figure].unwrap_or(top);
            let shown = if value > top { (top - before.1) / (value - before.1) } else { 1.0 };
            points.push(format!(
                "{:.1} {:.1}",
                x(before.0 + shown * (rate - before.0)),
                y(value.min(top))
            ));
            before = (rate, value);
            if value > top {
                break;
            }
        }
        svg += &line(net, &format!("M{}", points.join("L")));
    }
    let (left, top) =
        (CORNER.0 + PANEL.0 * (figure % 2) as f64, CORNER.1 + PANEL.1 * (figure / 2) as f64);
    format!("<g transform=\"translate({left} {top})\">\n{svg}</g>\n")
}

pub fn as_svg(queues: &[Queue], arrivals: Option<f64>) -> String {
    let mut body: String = (0..FIGURES.len()).map(|it| panel(it, queues, arrivals)).collect();
    let (width, mut at) = (2.0 * PANEL.0 + 20.0, (CORNER.0, 2.0 * PANEL.1 + 24.0));
    for (net, queue) in queues.iter().enumerate() {
        let words = format!("{}, V = {}", wrap(&queue.name, 60)[0], rounded(queue.service_rate, 4));
        let length = 54.0 + columns(&words) as f64 * LETTER_WIDTH;
        if at.0 + length > width {
            at = (CORNER.0, at.1 + 20.0);
        }
        body += &line(net, &format!("M{:.1} {:.1}h22", at.0, at.1 - 4.0));
        body += &label((at.0 + 28.0, at.1), "", &words);
        at.0 += length;
    }
    picture(
        "The M/M/1 queue of each net, against the arrival rate",
        (width, at.1 + 20.0),
        &PAINTS,
        &body,
    )
}
