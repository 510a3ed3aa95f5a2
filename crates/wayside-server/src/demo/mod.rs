//! A server with a simulated town and example rules.
//!
//! The simulation only sends events, as any feed does, and the engine finds the incidents.

mod buses;
mod casting;
mod incidents;
mod maps;
mod path;
mod plan;
mod roads;
#[cfg(test)]
mod tests;
mod town;
mod traffic;
mod walkers;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use tracing::{Level, warn};
use wayside_io::ReadOptions;
use wayside_model::time::Duration;
use wayside_runtime::RunError;
use wayside_runtime::live::{Delivery, Work};

use self::town::{HEADER, Town};
use self::traffic::TICK;
use crate::accounts::{ADMIN, new_token};
use crate::app::App;
use crate::refusal::{Answer, Refusal};
use crate::server::{Notice, serve_with};
use crate::settings::Settings;
use crate::store::Upload;
use crate::stream::Stream;
use crate::times::{Period, now};
use crate::{sha256, subscriptions};

const SEED: u64 = 1;
const LATENESS: Duration = Duration(500);

/// By name.
const SUBSCRIPTIONS: [(&str, &str); 7] = [
    ("school-zone", include_str!("rules/school-zone.rules")),
    ("red-light", include_str!("rules/red-light.rules")),
    ("collisions", include_str!("rules/collisions.rules")),
    ("driving", include_str!("rules/driving.rules")),
    ("fleet", include_str!("rules/fleet.rules")),
    ("steim", include_str!("rules/steim.rules")),
    ("steceql", include_str!("rules/steceql.rules")),
];

/// Serves until SIGINT or SIGTERM, from a folder that is then removed. `tell` gets a link that
/// signs in.
pub fn demo(listen: Option<SocketAddr>, tell: impl Fn(&str)) -> Result<(), RunError> {
    let folder = tempfile::TempDir::with_prefix("wayside-demo-");
    let (folder, token) = (folder.map_err(RunError::io("make a folder"))?, new_token()?);
    // The server keeps a log that is there already. In this one, nothing buries the link.
    let log = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false);
    let _ = log.log_internal_errors(false).with_max_level(Level::WARN).try_init();
    let mut settings = Settings::default();
    let is_taken = || TcpListener::bind(settings.address()).is_err();
    settings.listen = listen.or_else(|| is_taken().then_some((Ipv4Addr::LOCALHOST, 0).into()));
    settings.data = Some(folder.path().into());
    (settings.keep.events, settings.keep.matches) = (Period(Duration::HOUR), Period(Duration::DAY));
    let tell = |notice: Notice<'_>| {
        if let Notice::Listening(address) = notice {
            tell(&format!("http://{address}/#token={token}"));
        }
    };
    serve_with((settings, None), Some(&token), tell, |app, _| {
        begin(app).map_err(|it| RunError::io("set up the town")(io::Error::other(it.error)))
    })
}

fn begin(app: &Arc<App>) -> Answer<()> {
    let admin = app.accounts.named(ADMIN).ok_or_else(|| Refusal::missing("user", ADMIN))?;
    let (town, owner) = (Town::new(SEED), admin.user.number);
    let settings = serde_json::json!({"lateness": Period(LATENESS)});
    let settings =
        serde_json::from_value(settings).map_err(|it| Refusal::conflict(it.to_string()))?;
    let stream = app.start_stream(app.store.put_stream("town", &settings)?)?;
    for (name, text) in maps::all(&town.traffic.ways) {
        let (sha256, bytes) = (sha256(text.as_bytes()), text.len() as u64);
        let file = app.folder.write_upload(owner, &sha256, text.as_bytes())?;
        app.store.put_upload(owner, &Upload { name: name.into(), file, sha256, bytes })?;
    }
    for (name, text) in SUBSCRIPTIONS {
        subscriptions::put(app, owner, &admin.account.limits, &stream, name, text.into())?;
    }
    tokio::spawn(drive(app.clone(), stream, owner, town));
    Ok(())
}

fn events(body: String) -> Result<Work, RunError> {
    Delivery::read(body.into_bytes(), &ReadOptions::default()).map(Work::Events)
}

async fn drive(app: Arc<App>, stream: Arc<Stream>, sender: u64, mut town: Town) {
    let mut time = now();
    while !*app.is_stopping.borrow() {
        town.advance();
        let mut body = String::from(HEADER);
        town.report(time, &mut body);
        let sent = async { stream.commit(events(body)?, stream.place(sender).await?).await };
        if let Err(refusal) = sent.await {
            warn!(cause = refusal.error, "the town's events were refused");
        }
        // The town stands still while the machine sleeps.
        time = (time + Duration::from_seconds(TICK)).max(now() - Duration(LATENESS.0 / 2));
        let pause = (time - now()).0.clamp(0, 1000) as u64;
        tokio::time::sleep(std::time::Duration::from_millis(pause)).await;
    }
}
