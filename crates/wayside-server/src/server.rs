//! From start-up to shutdown.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tracing::{error, info, warn};
use wayside_runtime::RunError;

use crate::app::App;
use crate::cluster::{self, Part};
use crate::folder::DataFolder;
use crate::listen::Listener;
use crate::settings::{LogFormat, Settings};
use crate::times::now;
use crate::{brokers, edge, feeds, outlets, routes};

/// Any thread may compile rules, which recurses as deep as they nest.
pub const STACK_BYTES: usize = 8 << 20;

/// How long requests that are under way may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(5);

/// What whoever starts the server must be told. It stays out of the log, which others may read.
pub enum Notice<'a> {
    /// It was made just now, and only its hash is kept.
    AdminToken(&'a str),
    Listening(SocketAddr),
}

/// Serves until SIGINT or SIGTERM, or until its cluster has ended.
pub fn serve(
    settings: Settings,
    part: Option<&Part>,
    admin_token: Option<&str>,
    tell: impl Fn(Notice<'_>),
) -> Result<(), RunError> {
    serve_with((settings, part), admin_token, tell, |_, _| Ok(()))
}

/// Calls `begin` just before the first request is answered. It may block, and may spawn tasks.
pub(crate) fn serve_with(
    (settings, part): (Settings, Option<&Part>),
    admin_token: Option<&str>,
    tell: impl Fn(Notice<'_>),
    begin: impl FnOnce(&Arc<App>, SocketAddr) -> Result<(), RunError>,
) -> Result<(), RunError> {
    let refuse = |why: &str| RunError::NotUnderstood(why.into());
    let (data, settings) = (settings.data()?.to_owned(), Arc::new(settings));
    if admin_token.is_some_and(|it| it.is_empty() || !it.bytes().all(|it| it.is_ascii_graphic())) {
        return Err(refuse(
            "the administrator's token must be ASCII with no spaces, and not empty",
        ));
    }
    start_log(&settings.log.format);
    crate::choose_cryptography();

    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.enable_all().thread_stack_size(STACK_BYTES).build();
    let runtime = runtime.map_err(RunError::io("start threads"))?;
    part.map(|it| it.check(&settings)).transpose()?;
    if let Some(part) = part.filter(|it| it.cluster.process() > 0) {
        brokers::check_all(&settings)?;
        let followed = runtime.block_on(cluster::follow(part.start(&settings, &runtime)?));
        runtime.shutdown_background();
        return followed;
    }
    let listener = runtime.block_on(Listener::bind(&settings))?;
    let address = listener.address;

    // A mistake in its address should leave no new folder behind.
    settings.remote()?;
    let folder = DataFolder::open(&data)?;
    let crew = part.map(|it| it.start(&settings, &runtime)).transpose()?;
    let app = App::open(folder, settings, crew)?;
    app.appoint_admin(admin_token)?.iter().for_each(|token| tell(Notice::AdminToken(token)));
    {
        let _within = runtime.enter();
        feeds::start(&app)?;
        outlets::start(&app)?;
        edge::start(&app)?;
        begin(&app, address)?;
    }
    let served = runtime.block_on(async {
        let signal = stop_signal()?;
        tell(Notice::Listening(address));
        info!(%address, streams = app.streams().len(), "ready");
        tokio::spawn(expire_matches(app.clone()));
        answer(listener, &app, signal).await;
        outlets::stop(&app).await;
        Ok(())
    });
    runtime.shutdown_background();
    let stopped = Vec::from_iter(app.streams().iter().map(|stream| stream.stop()));
    served.map_err(RunError::io("serve"))?;
    stopped.into_iter().collect::<Result<(), _>>()?;
    app.store.settle()?;
    info!("stopped");
    Ok(())
}

fn start_log(format: &LogFormat) {
    let log = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false);
    let log = log.log_internal_errors(false);
    // It fails only if the process has a log already, and that one will do.
    let _ = match format {
        LogFormat::Text => log.try_init(),
        LogFormat::Json => log.json().flatten_event(true).try_init(),
    };
}

/// Listens from now on, and not only once it is awaited.
#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut end) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = end.recv() => {}
        }
    })
}

#[cfg(windows)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

async fn answer(listener: Listener, app: &Arc<App>, signal: impl Future<Output = ()>) {
    let deadline = async {
        tokio::select! {
        () = signal => {}
        () = cluster::stopping(app.crew.clone()) => {}
        }
        info!("shutting down");
        app.is_stopping.send_replace(true);
        tokio::time::sleep(GRACE).await;
        warn!("requests that are still under way are cut off");
    };
    tokio::select! {
        () = listener.serve(app, routes::router(app.clone())) => {}
        () = deadline => {}
    }
}

async fn expire_matches(app: Arc<App>) {
    let keep = app.settings.keep.matches.0;
    let pause = Duration::from_millis((keep.0 / 10).clamp(100, 60_000) as u64);
    loop {
        let app = app.clone();
        let expired = tokio::task::spawn_blocking(move || {
            app.store.hold()?;
            app.store.expire_matches(now() - keep, app.edge.holds_back())
        });
        if let Ok(Err(error)) = expired.await {
            error!(%error, "cannot remove old matches");
        }
        tokio::time::sleep(pause).await;
    }
}
