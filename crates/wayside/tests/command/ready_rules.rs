//! Each rule of the library fires once for its incident, and stays silent for a near miss.

use std::f64::consts::PI;
use std::fmt::Write;

use crate::{folder_with, wayside};

/// An agent, by where it is at each second. Its speed and heading follow from that.
struct Actor {
    id: String,
    kind: &'static str,
    path: Box<dyn Fn(f64) -> (f64, f64)>,
    /// Its `blinker_left`, `state` and `remaining`.
    fields: Box<dyn Fn(f64) -> String>,
}

fn actor(id: &str, kind: &'static str, path: impl Fn(f64) -> (f64, f64) + 'static) -> Actor {
    Actor { id: id.into(), kind, path: Box::new(path), fields: Box::new(|_| "false,,".into()) }
}

fn car(id: &str, path: impl Fn(f64) -> (f64, f64) + 'static) -> Actor {
    actor(id, "car", path)
}

/// A light that is red until it turns green.
fn light(green_at: f64) -> Actor {
    let fields =
        move |t: f64| format!(",{},{}", if t < green_at { "red" } else { "green" }, green_at - t);
    Actor { fields: Box::new(fields), ..actor("L", "signal", |_| (900.0, 900.0)) }
}

/// The distance covered at `speed`, braking from `from` on until it stands.
fn braking(speed: f64, from: f64, rate: f64, t: f64) -> f64 {
    let slowed = (t - from).clamp(0.0, speed / rate);
    speed * (t.min(from) + slowed) - rate * slowed * slowed / 2.0
}

/// From 0 to 1, smoothly, between two times.
fn ease(from: f64, to: f64, t: f64) -> f64 {
    (1.0 - (PI * ((t - from) / (to - from)).clamp(0.0, 1.0)).cos()) / 2.0
}

/// North up x = 0, and from `from` on round a circle to the left.
fn bend(speed: f64, from: f64, radius: f64, t: f64) -> (f64, f64) {
    let angle = speed * (t - from).max(0.0) / radius;
    (radius * (angle.cos() - 1.0), speed * t.min(from) + radius * angle.sin())
}

/// The seconds that it lasts, and its actors. Roads run north, with a stop line at y = 200.
fn scenario(rule: &str, is_incident: bool) -> (u32, Vec<Actor>) {
    let pick = move |incident: f64, near_miss: f64| if is_incident { incident } else { near_miss };
    let ours = |speed: f64| car("v", move |t| (0.0, speed * t));
    match rule {
        "forward_collision" => {
            (9, vec![ours(20.0), car("b", move |t| (pick(0.3, 2.2), 100.0 + 10.0 * t))])
        }
        "head_on_collision" => {
            (5, vec![ours(20.0), car("b", move |t| (pick(-0.5, -3.2), 220.0 - 20.0 * t))])
        }
        "intersection_collision" => {
            (7, vec![ours(12.0), car("b", move |t| (12.0 * t - pick(90.0, 100.0), 90.0))])
        }
        "vulnerable_road_user" => (
            7,
            vec![ours(12.0), actor("b", "pedestrian", move |t| (1.4 * t - pick(10.5, 13.0), 90.0))],
        ),
        "emergency_brake_light" => (
            5,
            vec![
                ours(25.0),
                car("b", move |t| (0.0, 120.0 + braking(25.0, 2.0, pick(6.0, 3.5), t))),
            ],
        ),
        "blind_spot" => {
            (9, vec![ours(20.0), car("b", move |t| (-3.5, 20.0 * t - pick(6.0, 12.0)))])
        }
        "lane_change" => {
            let signalling = Actor { fields: Box::new(|t| format!("{},,", t > 2.0)), ..ours(20.0) };
            (5, vec![signalling, car("b", move |t| (pick(-3.5, 3.5), 26.0 * t - 35.0))])
        }
        "overtaking" => {
            let passing = car("v", move |t| {
                (-3.5 * (ease(2.0, 5.0, t) - pick(1.0, 0.0) * ease(11.0, 14.0, t)), 25.0 * t)
            });
            (20, vec![passing, car("b", |t| (0.0, 40.0 + 20.0 * t))])
        }
        "turn_across_traffic" => (
            5,
            vec![
                car("v", |t| bend(5.0, 2.0, 12.0, t)),
                car("b", move |t| (-3.5, pick(95.0, 190.0) - 14.0 * t)),
            ],
        ),
        "stopped_vehicle" => {
            let passer = |index| {
                car(&format!("b{index}"), move |t| {
                    (-3.5, pick(25.0, 12.0) * (t - 30.0 - 10.0 * f64::from(index)))
                })
            };
            (
                60,
                (0..3)
                    .map(passer)
                    .chain([car("v", |t| (0.0, braking(5.0, 0.0, 2.0, t)))])
                    .collect(),
            )
        }
        "loss_of_control" => (6, vec![car("v", move |t| bend(25.0, 2.0, pick(70.0, 110.0), t))]),
        "road_hazard" => {
            (15, vec![ours(20.0), actor("h", "hazard", move |_| (pick(1.0, 9.0), 280.0))])
        }
        "emergency_vehicle" => (
            20,
            vec![
                ours(10.0),
                actor("e", "emergency", move |t| (-3.5, pick(25.0, 11.0) * t - 190.0)),
            ],
        ),
        "speed_limit" => (20, vec![ours(pick(17.0, 15.0))]),
        "wrong_way" => (9, vec![car("v", move |t| (1.0, 200.0 + pick(-15.0, 15.0) * t))]),
        "congestion" => {
            let crawler =
                |index| car(&format!("v{index}"), move |t| (0.0, 8.0 * f64::from(index) + 0.5 * t));
            (300, (0..pick(5.0, 4.0) as u32).map(crawler).collect())
        }
        "red_light" => (16, vec![ours(14.0), light(pick(15.0, 14.0))]),
        "red_light_ahead" => (
            20,
            vec![car("v", move |t| (0.0, braking(14.0, pick(99.0, 11.5), 3.0, t))), light(99.0)],
        ),
        "failure_to_stop" => {
            // It slows to a roll or to a stop just before the line, and drives on.
            let least = pick(2.0, 0.0);
            let path = move |t: f64| {
                (
                    0.0,
                    150.0
                        + least * t
                        + braking(8.0, 0.0, pick(1.4, 0.7), t)
                        + (t - 12.0).max(0.0).powi(2),
                )
            };
            (18, vec![car("v", path)])
        }
        "green_wave" => (10, vec![ours(14.0), light(pick(25.0, 14.0))]),
        "too_fast_in_the_dark" => (20, vec![ours(25.0)]),
        other => panic!("{other} has no scenario"),
    }
}

/// At 10 Hz. In degrees it is on the equator, where 6:00 UTC is about sunrise.
fn events((seconds, actors): (u32, Vec<Actor>), hour_in_degrees: Option<u32>) -> String {
    let place = if hour_in_degrees.is_some() { "lon,lat" } else { "x,y" };
    let mut text = format!(
        "id,kind,time,{place},speed_mps,heading,blinker_left,state,remaining,blinker_right\n"
    );
    for (t, actor) in (0..=seconds * 10)
        .flat_map(|tick| actors.iter().map(move |it| (f64::from(tick) / 10.0, it)))
    {
        let ((x, y), (next_x, next_y)) = ((actor.path)(t), (actor.path)(t + 1e-4));
        let speed = (next_x - x).hypot(next_y - y) / 1e-4;
        let heading = (next_x - x).atan2(next_y - y).to_degrees().rem_euclid(360.0);
        let heading = if speed > 0.01 { format!("{heading:.2}") } else { String::new() };
        let place = match hour_in_degrees {
            Some(hour) => format!(
                "{:.1},{:.7},{:.7}",
                1_774_051_200.0 + f64::from(hour * 3600) + t,
                0.01 + x / 111_320.0,
                y / 110_574.0
            ),
            None => format!("{t},{x:.3},{y:.3}"),
        };
        writeln!(
            text,
            "{},{},{place},{speed:.3},{heading},{},false",
            actor.id,
            actor.kind,
            (actor.fields)(t)
        )
        .unwrap();
    }
    text
}

const LINES: &str = "id,signal,wkt\nline,L,\"LINESTRING(-2 200, 2 200)\"\n";
const ROAD: &str = "id,limit,wkt\nroad,50,\"LINESTRING(0 0, 0 400)\"\n";
const LAYERS: &str = r#"
    zones stop_lines from "lines.csv"  zones stop_signs from "lines.csv"
    zones speed_limits from "road.csv" buffer 5 m  zones one_way from "road.csv" buffer 5 m
    zones roads from "road.csv" buffer 5 m
"#;

fn count(uses: &str, rule: &str, is_incident: bool) -> String {
    let hour = (rule == "too_fast_in_the_dark").then_some(if is_incident { 5 } else { 6 });
    let rules = format!("{} {uses}", if hour.is_some() { "" } else { LAYERS });
    let input = events(scenario(rule, is_incident), hour);
    let folder =
        folder_with([("r", &*rules), ("in.csv", &input), ("lines.csv", LINES), ("road.csv", ROAD)]);
    let ran = wayside(&folder, &["run", "r", "in.csv", "--count"]);
    if ran.status == 0 { ran.out } else { ran.err }
}

#[test]
fn every_rule_fires_once_and_not_for_a_near_miss() {
    let listed = wayside(".", &["library", "v2x"]).out;
    let names: Vec<&str> = listed.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(names.len(), 21);
    let each = |of: &dyn Fn(&str, bool) -> String| {
        Vec::from_iter(names.iter().flat_map(|name| [true, false].map(|it| of(name, it))))
    };
    let found = each(&|name, is_incident| count(&format!("use {name}"), name, is_incident));
    let wanted = each(&|name, is_incident| format!("{name}\t{}\n", u8::from(is_incident)));
    let wrong: Vec<_> =
        found.iter().zip(&wanted).filter(|(found, wanted)| found != wanted).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_is_shown_says_what_it_needs_and_runs_as_it_is() {
    for name in
        wayside(".", &["library", "v2x"]).out.lines().map(|line| line.split(' ').next().unwrap())
    {
        let text = wayside(".", &["library", name]).out;
        assert!(text.lines().nth(1).unwrap().starts_with("# Needs"), "{name}");
        assert_eq!(count(&text, name, true), format!("{name}\t1\n"));
    }
}

#[test]
fn a_rule_can_be_used_twice_with_different_settings() {
    let uses = "use congestion as heavy with fewest = 9  use congestion as light with fewest = 3, slow = 5 km/h";
    assert_eq!(count(uses, "congestion", false), "heavy\t0\nlight\t1\n");
}

#[test]
fn a_road_cut_into_short_zones_gives_one_alert() {
    let segment = |it: u32| format!("s{it},50,\"LINESTRING(0 {}, 0 {})\"\n", 20 * it, 20 * it + 20);
    let layer: String = ["id,limit,wkt\n".into()].into_iter().chain((0..40).map(segment)).collect();
    let rules = "zones cut from \"cut.csv\" buffer 5 m use speed_limit with layer = cut use wrong_way with layer = cut";
    let input = events((40, vec![car("v", |t| (0.0, 800.0 - 20.0 * t))]), None);
    let folder = folder_with([("r", rules), ("cut.csv", &layer), ("in.csv", &input)]);
    assert_eq!(
        wayside(&folder, &["run", "r", "in.csv", "--count"]).out,
        "speed_limit\t1\nwrong_way\t1\n"
    );
}
