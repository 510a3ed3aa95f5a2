//! Rules and events that would take all of the server's time or memory.

use crate::process::Server;

const NEAR: &str = "rule near each v, w when v(distance(w) < 15 m and n = 3)";
const RUIN: &str = "rule all each a, b, c, d when a(distance(b) < 9 km and distance(c) < 9 km and distance(d) < 9 km)";

/// A line of 300 cars, 10 m apart.
fn traffic(seconds: std::ops::Range<u32>) -> String {
    let row = |second, it| {
        format!("c{it},{second},{},0,{}\n", 10 * it + second % 1000, (it + second) % 50)
    };
    let rows = seconds.flat_map(|second| (0..300).map(move |it| row(second, it)));
    format!("id,time,x,y,n\n{}", String::from_iter(rows))
}

#[test]
fn a_ruinous_rule_is_stopped_with_a_reason_and_others_lose_nothing() {
    let mut server = Server::recorded("[limits_of.careless]\nwork_per_second = 500000");
    let careless = server.admin.add_user("careless", &["subscribe"], &["s"]);
    server.admin.subscribe("near", NEAR);
    careless.subscribe("near", NEAR);
    careless.subscribe("ruin", RUIN);
    server.admin.play(&traffic(0..5));
    server.kill();
    server.start_again();
    server.admin.play(&traffic(5..10));

    let careless = server.admin.with_token(&careless.token);
    let stopped = careless.get("/v1/streams/s/rules/ruin").is(200);
    assert_eq!(stopped["state"], "stopped");
    assert!(stopped["reason"].as_str().unwrap().contains("`work_per_second` is 500000"));
    let expected = server.run(NEAR, &traffic(0..10));
    assert!(!expected.is_empty());
    for user in [&server.admin, &careless] {
        assert_eq!(user.get("/v1/matches").lines(), expected);
    }
    careless.ask("POST /v1/streams/s/backtest", RUIN).refuses(400, "`work_per_second`");

    assert_eq!(careless.ask("PUT /v1/streams/s/rules/ruin", RUIN).is(200)["state"], "stopped");
    assert_eq!(careless.ask("PUT /v1/streams/s/rules/ruin", NEAR).is(200)["state"], "active");
    server.admin.play(&traffic(10..11));
    assert_eq!(careless.found("subscription=ruin").len(), 12);
}

#[test]
fn a_live_stream_refuses_what_it_would_stop_at_once() {
    let server = Server::start("[limits]\nwork_per_second = 500000");
    let (admin, route) = (&server.admin, "/v1/streams/s/rules/r");
    let wide = "rule all each a, b when a(distance(b) < 9 km)";
    admin.ask("PUT /v1/streams/s", r#"{"lateness": "1 h"}"#).is(201);
    admin.subscribe("paused", wide);
    admin.ask("POST /v1/streams/s/rules/paused/pause", "").is(200);
    let second = (crate::feeds::now() / 1000) as u32;
    assert_eq!(admin.send(&traffic(second..second + 1))["accepted"], 300);
    admin.send(&format!("id,time,x,y\nahead,{},0,0\n", second + 50));
    admin.ask("PUT /v1/streams/s", r#"{"lateness": "0 s"}"#).is(200);
    crate::eventually(|| (admin.health()["waiting"].as_u64() <= Some(1)).then_some(()));
    admin.subscribe("r", NEAR);
    admin
        .ask(&format!("PUT {route}"), wide)
        .refuses(400, "latest events, your rules took too much");
    let kept = admin.get(route).is(200);
    assert_eq!((&kept["state"], &kept["version"]), (&"active".into(), &1.into()));
    admin.ask("POST /v1/streams/s/rules/paused/activate", "").refuses(400, "`work_per_second`");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_million_ids_leave_memory_where_it_began_once_they_are_forgotten() {
    let server = Server::recorded("");
    server.admin.subscribe(
        "r",
        "region bay = circle((0, 0), 5 m)
        rule came each v when v(enters bay)
        rule near each v, w when v(x < 0 and distance(w) < 2 m)
        rule turn each v when v(n = 1) then v(n > prev(n)) within 1 h",
    );
    let send = |thousands: std::ops::Range<u32>, second: u32| {
        let ids = thousands.start * 1000..thousands.end * 1000;
        let rows = ids.map(|it| {
            format!("one-off-vehicle-{it},{second},{},{},1\n", 9 + it % 1000 * 9, it / 1000 * 9)
        });
        server.admin.play(&format!("id,time,x,y,n\n{}", String::from_iter(rows)));
    };
    send(0..10, 0);
    let before = server.resident_megabytes();
    (1..=100).for_each(|it| send(10 * it..10 * it + 10, it));
    let crowded = server.resident_megabytes();
    assert!(crowded > before + 200, "{before} MB, then {crowded} MB");
    send(0..1, 90_000);
    crate::eventually(|| (server.resident_megabytes() < before + 15).then_some(()));
    println!("{before} MB, then {crowded} MB, then {} MB", server.resident_megabytes());
}
