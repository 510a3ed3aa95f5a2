//! The console's files, and the routes that it needs. `web/tests` drives it in a browser.

use std::io::Read;

use serde_json::{Value, json};

use crate::process::Server;
use crate::{FAST, TRAFFIC};

const CHECK: &str = "POST /v1/streams/s/check";

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|it| it[key].clone()).collect()
}

#[test]
fn the_page_needs_no_token_and_reaches_nothing_else() {
    let server = Server::start("");
    let stranger = server.admin.with_token("");
    let page = stranger.get("/");
    assert!(page.head.contains("default-src 'none'; script-src 'self';"), "{}", page.head);
    assert!(page.head.contains("img-src 'self' data: blob:\r\n"), "{}", page.head);
    assert_ne!(page.body, stranger.get("/").body, "each page has its own nonce");

    let script = stranger.get("/console.js");
    assert!(script.head.contains("text/javascript") && script.body.contains("/*! leaflet"));
    let tag = script.head.lines().find_map(|it| it.strip_prefix("etag: ")).unwrap();
    let (headers, mut reply) = (format!("If-None-Match: {tag}\r\n"), String::new());
    stranger.begin("GET /console.js", &headers, 0).unwrap().read_to_string(&mut reply).unwrap();
    assert!(reply.contains(" 304 ") && reply.ends_with("\r\n\r\n"), "{reply}");
}

#[test]
fn tiles_are_allowed_once_set_and_their_credit_stays_text() {
    let settings = r#"[console]
        tiles = "https://tiles.example/{z}/{x}/{y}.png"
        attribution = '"><b>{nonce}'"#;
    let page = Server::start(settings).admin.get("/");
    assert!(page.head.contains("blob: https://tiles.example\r\n"), "{}", page.head);
    assert!(page.body.contains(r#"data-attribution="%22%3E%3Cb%3E%7Bnonce%7D""#), "{}", page.body);
}

#[test]
fn a_check_gives_spans_and_fixes_that_mend_the_draft() {
    let server = Server::recorded("");
    let mut draft = String::from("# größer\nrule fast each v when v(speed > 50)");
    let checked = server.admin.ask(CHECK, &draft).is(200);
    assert_eq!((&checked["compiles"], &checked["map"]), (&json!(false), &Value::Null));
    let error = &checked["diagnostics"][0];
    let range = |it: &Value| {
        let [start, end] = ["start", "end"].map(|end| it["span"][end].as_u64().unwrap() as usize);
        start..end
    };
    assert_eq!((&draft[range(error)], &error["line"]), ("speed > 50", &json!(2)));

    let fix = &error["advice"][0];
    draft.replace_range(range(fix), fix["replacement"].as_str().unwrap());
    let checked = server.admin.ask(CHECK, draft + "\nhidden rule h each v when v()").is(200);
    assert_eq!((&checked["compiles"], &checked["rules"]), (&json!(true), &json!(["fast"])));
    assert_eq!(server.admin.get("/v1/subscriptions").is(200)["subscriptions"], json!([]));
    let sender = server.admin.add_user("sender", &["send"], &["s"]);
    sender.ask(CHECK, FAST).refuses(403, "subscribe");
}

#[test]
fn a_map_has_the_places_that_its_version_was_put_with() {
    let server = Server::recorded("");
    let (admin, stops) = (&server.admin, "id,x,y\nmarket,500,0\n");
    admin.play(TRAFFIC);
    admin.ask("PUT /v1/uploads/stops.csv", stops).is(201);
    assert_eq!(admin.get("/v1/uploads/stops.csv").body, stops);
    let rules = r#"grid 10 m origin (-5, 20)
        region block = {(1, 2)..(1, 4), (2, 9)}
        region lane = wkt("LINESTRING(0 0, 9 0)")
        region yard = wkt("POLYGON((0 0, 4 0, 0 4))")
        zones stops from "stops.csv" buffer 30 m
        rule call each v when v(in stops)"#;
    let expected = json!({
        "zones": [
            {"name": "block", "buffer": 0.0, "cells": [[1, 2, 4], [2, 9, 9]]},
            {"name": "lane", "buffer": 0.0, "lines": [[[0.0, 0.0], [9.0, 0.0]]]},
            {"name": "stops", "id": "market", "buffer": 30.0, "points": [[500.0, 0.0]]},
            {"name": "yard", "buffer": 0.0, "polygons": [[[[0.0, 0.0], [4.0, 0.0], [0.0, 4.0], [0.0, 0.0]]]]},
        ],
        "grid": {"origin": [-5.0, 20.0], "step": [10.0, 10.0]},
        "left_out": 0,
    });
    assert_eq!(admin.ask(CHECK, rules).is(200)["map"], expected);

    admin.subscribe("calls", rules);
    admin.ask("PUT /v1/uploads/stops.csv", "id,x,y\nlibrary,0,0\n").is(200);
    admin.ask("DELETE /v1/streams/s/rules/calls", "").is(204);
    assert_eq!(admin.get("/v1/subscriptions/1/versions/1/map").is(200), expected);
    let other = admin.add_user("other", &["subscribe"], &["s"]);
    other.get("/v1/subscriptions/1/versions/1/map").refuses(404, "no version");
    other.get("/v1/uploads/stops.csv").refuses(404, "no upload");

    let tall = "region tall = box((0, 0), (100000, 0)) region low = {(0, 0)} ".to_owned() + FAST;
    let map = admin.ask(CHECK, format!("grid 1 m origin (0, 0) {tall}")).is(200)["map"].take();
    assert_eq!((column(&map["zones"], "name"), &map["left_out"]), (json!(["low"]), &json!(1)));
}

#[test]
fn the_library_and_the_words_are_listed() {
    let server = Server::start("");
    let first = server.admin.get("/v1/library").is(200)["rules"][0].take();
    assert_eq!((&first["name"], &first["heading"]), (&json!("forward_collision"), &json!("V2X")));
    assert!(first["text"].as_str().unwrap().contains(first["summary"].as_str().unwrap()));
    let words = server.admin.get("/v1/words").is(200)["words"].take();
    for word in [
        json!({"kind": "function", "word": "ttc", "usage": "ttc(agent)"}),
        json!({"kind": "unit", "word": "km/h"}),
        json!({"kind": "steim", "word": "VehicleV"}),
    ] {
        assert!(words.as_array().unwrap().contains(&word), "{word}");
    }
}

#[test]
fn matches_are_counted_and_come_latest_first() {
    let server = Server::recorded("");
    let admin = &server.admin;
    admin.subscribe("fast", FAST);
    admin.subscribe("b", r#"rule b each v when v(id = "b")"#);
    admin.play("id,time,x,y,speed (m/s)\na,-15,0,0,25\na,-11,0,0,25\nb,400,0,0,25\n");
    let late = json!({"start": 400, "count": 1});
    let expected = json!({"every": 20.0, "next": 4, "subscriptions": [
        {"number": 1, "total": 3, "windows": [{"start": -20, "count": 2}, late]},
        {"number": 2, "total": 1, "windows": [late]},
    ]});
    assert_eq!(admin.get("/v1/streams/s/counts").is(200), expected);

    let cursors = |query: &str| {
        column(&admin.get(&format!("/v1/matches/latest?{query}")).is(200)["matches"], "cursor")
    };
    assert_eq!(cursors("before=18446744073709551615"), json!([4, 3, 2, 1]));
    assert_eq!(cursors("before=4&limit=2"), json!([3, 2]));
    assert_eq!(cursors("stream=s&subscription=b").as_array().unwrap().len(), 1);
    assert_eq!(cursors("stream=t"), json!([]));
    let other = admin.add_user("other", &["subscribe"], &["s"]);
    assert_eq!(other.get("/v1/streams/s/counts").is(200)["subscriptions"], json!([]));
    assert_eq!(other.get("/v1/matches/latest").is(200)["matches"], json!([]));
}

#[test]
fn neighbours_are_measured_as_a_rule_measures_them() {
    let server = Server::recorded("");
    let admin = &server.admin;
    let emits = "sector = sector(b), ahead = ahead(b), aside = aside(b), ttc = ttc(b)";
    let rule =
        format!(r#"rule seen each v, b when v(id = "v" and distance(b) < 300 m) emit {emits}"#);
    admin.subscribe("seen", &rule);
    admin.play(
        "id,time,x,y,speed (m/s),heading\ngone,0,0,5,0,0\nslow,9,0,20,10,0\nv,10,0,0,20,0\n\
        beside,10,-3.5,1,20,0\nfar,10,0,900,0,0\nlater,11,3.5,20,20,0\n",
    );
    let seen = admin.get("/v1/streams/s/neighbours?agent=v").is(200);
    assert_eq!(column(&seen["neighbours"], "id"), json!(["later", "beside", "slow"]));
    assert_eq!(column(&seen["neighbours"], "sector"), json!(["right", "left", "front"]));
    let matches = admin.get("/v1/matches").is(200)["matches"].take();
    assert_eq!(matches.as_array().unwrap().len(), 2);
    for found in matches.as_array().unwrap() {
        let mut all = seen["neighbours"].as_array().unwrap().iter();
        let ours = all.find(|it| it["id"] == found["subjects"]["b"]).unwrap();
        assert_eq!(ours["sector"], found["values"]["sector"]);
        for measure in ["ahead", "aside", "ttc"] {
            assert_eq!(ours[measure].as_f64(), found["values"][measure].as_f64(), "{measure}");
        }
    }
    let names = seen["sectors"].as_array().unwrap().iter().map(|it| it["sector"].to_string());
    assert_eq!(std::collections::BTreeSet::from_iter(names).len(), 14);
    let longer = admin.get("/v1/streams/s/neighbours?agent=v&fresh=1min").is(200);
    assert_eq!(longer["neighbours"].as_array().unwrap().len(), 4);
    admin.get("/v1/streams/s/neighbours?agent=w").refuses(404, "no vehicle `w`");
}
