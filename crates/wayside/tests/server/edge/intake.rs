//! What the cloud takes from edges, and gives to them.

use serde_json::{Value, json};

use crate::process::{Server, serve_command};

fn batch(previous: &str, cursors: &[u64]) -> Value {
    let forwarded = |cursor| {
        json!({
            "cursor": cursor, "stream": "s", "subscription": "r", "number": 1, "version": 1,
            "start": 0, "at": 0, "evidence": {"events": [], "left_out": 0},
            "match": {"rule": "twin", "at": 0, "subjects": {"v": "a"}, "location": null},
        })
    };
    let (matches, mark) =
        (Vec::from_iter(cursors.iter().map(forwarded)), cursors.len().to_string());
    json!({"identity": "one", "previous": previous, "mark": mark, "matches": matches})
}

#[test]
fn a_batch_is_stored_once_and_only_if_all_of_it_is_sound() {
    let server = Server::start("");
    let post = |body: &Value| server.admin.ask("POST /v1/edges/bus/matches", body.to_string());
    for (pointer, value, cause) in [
        ("/identity", json!(""), "`identity`"),
        ("/matches/1/cursor", json!(3), "no gap"),
        ("/matches/1/number", json!(u64::MAX), "match 2: its `cursor` or `number`"),
        ("/matches/1/stream", json!("a/b"), "is not a name"),
        ("/matches/1/match", json!(["twin", {}, null]), "an object on one line"),
        ("/matches/1/match/subjects/v", json!(1), "must be strings"),
        ("/matches/1/match/rule", json!("\0"), "must be a name"),
        ("/matches/1/evidence", json!({}), "missing field `events`"),
        ("/matches/1/evidence/events", json!([1]), "must be an object"),
    ] {
        let mut body = batch("", &[1, 2]);
        *body.pointer_mut(pointer).unwrap() = value;
        post(&body).refuses(400, cause);
    }
    let broken = batch("", &[1]).to_string().replace("\"rule\"", "\n\"rule\"");
    server.admin.ask("POST /v1/edges/bus/matches", broken).refuses(400, "on one line");
    post(&batch("", &Vec::from_iter(1..=201))).refuses(400, "up to 200");
    assert_eq!(post(&batch("", &[])).is(200), json!({"cursor": 0, "mark": ""}));

    assert_eq!(post(&batch("", &[1, 2])).is(200), json!({"cursor": 2, "mark": "2"}));
    post(&batch("", &[1, 2])).refuses(409, "not this edge's last mark");
    post(&batch("2", &[6])).is(200);
    // Matches with the same text are all kept while the edge goes on in order.
    assert_eq!(server.admin.found(""), ["twin a 0"; 3]);
    assert_eq!(server.admin.get("/v1/edges").is(200)["edges"][0]["missed"], 3);

    let sender = server.admin.add_user("sender", &["send"], &["*"]);
    sender.ask("POST /v1/edges/bus/matches", "{}").refuses(403, "subscribe");
    sender.ask("DELETE /v1/edges/bus", "").refuses(404, "no edge `bus`");
    server.admin.ask("DELETE /v1/edges/bus", "").is(204);
    assert_eq!(server.admin.get("/v1/edges").is(200), json!({"edges": []}));
    server.admin.get("/v1/edge").refuses(404, "no edge");
}

#[test]
fn a_content_is_given_only_to_its_owner() {
    let server = Server::start("");
    let hash = server.admin.ask("PUT /v1/uploads/a.csv", "id\n").is(201)["sha256"].take();
    let path = format!("/v1/contents/{}", hash.as_str().unwrap());
    assert_eq!(server.admin.get(&path).body, "id\n");
    server.admin.add_user("ann", &["subscribe"], &["*"]).get(&path).refuses(404, "no upload");
}

#[test]
fn settings_that_cannot_work_stop_the_start() {
    let (folder, link) = (tempfile::tempdir().unwrap(), super::Link::start());
    for (settings, cause) in [
        ("name = 'bus'", "set WAYSIDE_EDGE_TOKEN"),
        ("name = 'a b'\ntoken = 't'", "is not a name"),
        ("name = 'bus'\ntoken_file = 'gone'", "cannot read gone"),
        ("name = 'bus'\ntoken = 't'\nca_file = 'wayside.toml'", "no certificate"),
    ] {
        let settings = format!("[edge]\ncloud = 'http://{}'\n{settings}", link.address);
        std::fs::write(folder.path().join("wayside.toml"), settings).unwrap();
        let ran = serve_command(folder.path()).env_remove("WAYSIDE_EDGE_TOKEN").output().unwrap();
        let said = String::from_utf8_lossy(&ran.stderr);
        assert!(ran.status.code() == Some(2) && said.contains(cause), "{said}");
    }
}
