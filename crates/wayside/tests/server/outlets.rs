//! Webhooks. Every URL here is that of a receiver of the test's own, even one that must be refused.

mod receiver;
mod trouble;

use std::sync::Arc;

use serde_json::{Value, json};

use self::receiver::{Reaction, Receiver};
use crate::client::{Client, Reply};
use crate::process::Server;
use crate::{FAST, TRAFFIC, eventually};

fn allowing(receivers: &[&Receiver]) -> String {
    format!(
        "[outbound]\nallow = {:?}\n",
        Vec::from_iter(receivers.iter().map(|it| it.address.to_string()))
    )
}

/// With [`FAST`] subscribed to.
fn server_for(receivers: &[&Receiver], settings: &str) -> Server {
    let server = Server::recorded(&(allowing(receivers) + settings));
    server.admin.subscribe("r", FAST);
    server
}

/// Makes a match of [`FAST`] at each time.
fn speed(client: &Client, times: std::ops::RangeInclusive<u64>) {
    let rows = String::from_iter(times.map(|time| format!("v{time},{time},0,0,25\n")));
    client.play(&format!("id,time,x,y,speed (m/s)\n{rows}"));
}

fn put(client: &Client, name: &str, receiver: &Receiver, mut settings: Value) -> Reply {
    settings.as_object_mut().unwrap().entry("url").or_insert(receiver.url().into());
    client.ask(&format!("PUT /v1/outlets/{name}"), settings.to_string())
}

/// The view of an outlet, once one of its fields has a value.
fn once(client: &Client, name: &str, field: &str, value: impl Into<Value>) -> Value {
    let (path, value) = (format!("/v1/outlets/{name}"), value.into());
    eventually(|| Some(client.get(&path).is(200)).filter(|it| it[field] == value))
}

#[test]
fn a_webhook_gets_each_envelope_in_order_and_signed() {
    let receiver = Receiver::start();
    let server = server_for(&[&receiver], "");
    let (admin, settings) = (&server.admin, json!({"headers": {"Authorization": "Bearer hush"}}));
    let secret = put(admin, "o", &receiver, settings.clone()).is(201)["secret"].take();
    admin.play(TRAFFIC);

    let (requests, envelopes) =
        (receiver.await_requests(3), admin.get("/v1/matches?envelope=true").lines());
    for (request, envelope) in requests.iter().zip(&envelopes) {
        let (headers, now) = (&request.headers, std::time::UNIX_EPOCH.elapsed().unwrap().as_secs());
        assert_eq!(
            request.body,
            format!(r#"{{"id":"{}",{}"#, headers["webhook-id"], &envelope[1..])
        );
        assert!(request.is_signed_with(&secret));
        assert!(now.abs_diff(headers["webhook-timestamp"].parse().unwrap()) < 300);
        assert_eq!(headers["authorization"], "Bearer hush");
        assert_eq!(headers["content-type"], "application/json");
    }
    let view = once(admin, "o", "cursor", 3);
    assert_eq!(
        [&view["state"], &view["behind"], &view["fault"]],
        [&json!("active"), &json!(0), &json!(null)]
    );
    assert_eq!(view["header_names"], json!(["Authorization"]));
    assert_eq!(put(admin, "o", &receiver, settings).is(200), view);
    assert_eq!(admin.get("/v1/outlets").is(200), json!({"outlets": [view]}));
    for shown in [view.to_string(), std::fs::read_to_string(server.path("log")).unwrap()] {
        assert!(!shown.contains("hush") && !shown.contains("whsec_"), "{shown}");
    }

    let renewed = admin.ask("POST /v1/outlets/o/secret", "").is(200)["secret"].take();
    speed(admin, 40..=40);
    let last = &receiver.await_requests(4)[3];
    assert!(last.is_signed_with(&renewed) && last.is_signed_with(&secret));
    assert!(!requests[0].is_signed_with(&renewed));
}

#[test]
fn an_outlet_begins_filters_batches_pauses_and_seeks_as_told() {
    let [now, some, lists] = [(); 3].map(|()| Receiver::start());
    let server = server_for(&[&now, &some, &lists], "");
    let admin = &server.admin;
    admin.play(TRAFFIC);
    put(admin, "now", &now, json!({})).is(201);
    put(admin, "some", &some, json!({"after": 0, "stream": "s", "rule": "fast", "agent": "a"}))
        .is(201);
    put(admin, "none", &some, json!({"after": "0", "subscription": "other"})).is(201);
    let secret = put(admin, "lists", &lists, json!({"after": 0, "batch": 2, "paused": true}))
        .is(201)["secret"]
        .take();
    speed(admin, 40..=41);
    assert_eq!(now.taken(2), [4, 5]);
    once(admin, "none", "cursor", 5);
    once(admin, "some", "cursor", 5);
    assert_eq!(some.taken(2), [1, 3]);

    assert_eq!(once(admin, "lists", "state", "paused")["behind"], 5);
    assert!(lists.requests().is_empty());
    admin.ask("POST /v1/outlets/lists/activate", "").is(200);
    let requests = lists.await_requests(3);
    assert_eq!(
        Vec::from_iter(requests.iter().map(|it| it.cursors())),
        [&[1, 2][..], &[3, 4], &[5]]
    );
    assert!(requests.iter().all(|it| it.is_signed_with(&secret)));
    assert_eq!(requests[2].json()["matches"][0], now.requests()[1].json());

    // `after` is only for a new outlet, so that a deployment can put the same each time.
    once(admin, "now", "cursor", 5);
    assert_eq!(put(admin, "now", &now, json!({"after": 0, "rule": "fast"})).is(200)["cursor"], 5);
    admin.ask("POST /v1/outlets/now/seek", r#"{"after": 2}"#).is(200);
    assert_eq!(now.taken(5), [4, 5, 3, 4, 5]);
}

#[test]
fn outlets_are_their_owners_alone_and_end_with_them() {
    let receiver = Receiver::start();
    let server = server_for(&[&receiver], "[limits]\noutlets = 1");
    let (admin, ann) = (&server.admin, server.admin.add_user("ann", &["subscribe"], &["s"]));
    ann.subscribe("r", FAST);
    put(&ann, "o", &receiver, json!({})).is(201);
    put(&ann, "more", &receiver, json!({})).refuses(413, "`outlets` is 1");
    put(&admin.add_user("bus", &["send"], &["s"]), "o", &receiver, json!({}))
        .refuses(403, "subscribe");
    assert_eq!(admin.get("/v1/outlets").is(200), json!({"outlets": []}));
    for request in ["GET ", "DELETE ", "POST /pause", "POST /activate", "POST /secret"] {
        admin.ask(&request.replace(' ', " /v1/outlets/o"), "").refuses(404, "no outlet `o`");
    }
    put(admin, "o", &receiver, json!({})).is(201);
    speed(admin, 1..=1);
    let requests = receiver.await_requests(2);
    assert_ne!(requests[0].headers["webhook-id"], requests[1].headers["webhook-id"]);

    let metrics = || admin.get("/metrics").body;
    for line in
        [r#"delivered_total{user="ann",outlet="o"} 1"#, r#"behind{user="ann",outlet="o"} 0"#]
    {
        eventually(|| metrics().contains(line).then_some(()));
    }
    receiver.behave(|_| Reaction::HangUp);
    speed(admin, 2..=2);
    once(&ann, "o", "state", "failing");
    admin.ask("DELETE /v1/users/ann", "").is(204);
    admin.ask("DELETE /v1/outlets/o", "").is(204);
    assert!(!metrics().contains("outlet=\""), "{}", metrics());
    let new_ann = admin.add_user("ann", &["subscribe"], &["s"]);
    assert_eq!(new_ann.get("/v1/outlets").is(200), json!({"outlets": []}));
}

#[test]
fn what_is_not_understood_is_refused() {
    let receiver = Receiver::start();
    let server = server_for(&[&receiver], "");
    for (settings, cause) in [
        (json!({"url": null}), "either a `url`"),
        (json!({"broker": "b", "topic": "t"}), "either a `url`"),
        (json!({"url": receiver.url().replace("http", "ftp")}), "must begin with"),
        (json!({"url": receiver.url().replace("//", "//u:p@")}), "no user or password"),
        (json!({"rules": "fast"}), "unknown field `rules`"),
        (json!({"after": 1}), "a cursor up to 0"),
        (json!({"batch": 0}), "from 1 to 1000"),
        (json!({"timeout": "1 h"}), "to 1 min"),
        (json!({"headers": {"Host": "a"}}), "no header that you can set"),
        (json!({"headers": {"a": "b\r\nc: d"}}), "control character"),
    ] {
        put(&server.admin, "o", &receiver, settings).refuses(400, cause);
    }
    assert_eq!(server.admin.get("/v1/outlets").is(200), json!({"outlets": []}));
}

#[test]
fn a_private_address_gets_nothing_unless_the_settings_of_the_day_allow_it() {
    let (open, shut) = (Receiver::start(), Receiver::start());
    let mut server = server_for(&[&open], "");
    for host in ["127.0.0.1", "2130706433", "0x7f.1"] {
        let url = shut.url().replace("127.0.0.1", host);
        put(&server.admin, "o", &shut, json!({"url": url})).refuses(400, "not a public address");
    }
    put(&server.admin, "o", &open, json!({})).is(201);
    server.kill();
    std::fs::write(server.path("wayside.toml"), "").unwrap();
    server.start_again();
    server.admin.play(TRAFFIC);
    let view = once(&server.admin, "o", "state", "failing");
    assert!(view["fault"]["error"].as_str().unwrap().contains("not a public address"), "{view}");
    assert!(open.requests().is_empty() && shut.requests().is_empty());
}

#[test]
fn https_needs_an_authority_that_is_trusted() {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_string()]).unwrap();
    #[allow(deprecated, reason = "as the server chooses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls =
        rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    let tls =
        tls.unwrap().with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key);
    let receiver = Receiver::start_with(Some(tls.unwrap().into()));
    let mut server = server_for(&[&receiver], "");
    put(&server.admin, "o", &receiver, json!({"url": receiver.url().replace("http", "https")}))
        .is(201);
    server.admin.play(TRAFFIC);
    let view = once(&server.admin, "o", "state", "failing");
    assert!(view["fault"]["error"].as_str().unwrap().contains("certificate"), "{view}");

    server.kill();
    std::fs::write(server.path("ca.pem"), made.cert.pem()).unwrap();
    std::fs::write(server.path("wayside.toml"), allowing(&[&receiver]) + "ca_file = 'ca.pem'")
        .unwrap();
    server.start_again();
    assert_eq!(receiver.taken(3), [1, 2, 3]);
}
