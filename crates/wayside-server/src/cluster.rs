//! The server as one process of a cluster.
//!
//! Process 0 is the whole server, but for its streams' nets and its Kafka partitions, which all the
//! processes share. The others have no port for users and no database.

use std::path::Path;
use std::sync::Arc;

use tokio::runtime::Runtime;
use tracing::info;
use wayside_model::suggest::printable;
use wayside_runtime::RunError;
use wayside_runtime::cluster::{Cluster, Crew, Shared, Term};

use crate::accounts::new_token;
use crate::folder::{streams_in, uploads_in};
use crate::server::stop_signal;
use crate::settings::Settings;

/// Has a word that is new at each start, by which the others know that they share the folder.
const SIGN: &str = "cluster";

/// One that has been joined, whose processes agree in their flags.
pub struct Part {
    pub cluster: Arc<Cluster>,
    pub threads: usize,
}

impl Part {
    pub(crate) fn check(&self, settings: &Settings) -> Result<(), RunError> {
        if self.cluster.process() == 0 && settings.database.is_none() {
            return Err(RunError::NotUnderstood(
                "a cluster keeps its event bases in PostgreSQL; set `database` or WAYSIDE_DATABASE"
                    .into(),
            ));
        }
        let brokers = Vec::from_iter(settings.brokers.keys().map(|it| printable(it))).join(", ");
        let brokers = if brokers.is_empty() { "none".into() } else { format!("[{brokers}]") };
        self.cluster.agree(&[Term::shown("the names of their brokers", brokers)])
    }

    /// Process 0 must hold the data folder by now.
    pub(crate) fn start(
        &self,
        settings: &Arc<Settings>,
        runtime: &Runtime,
    ) -> Result<Arc<Crew>, RunError> {
        let data = settings.data()?;
        self.check_shared(data)?;
        let shared = Shared { streams: streams_in(data), uploads: uploads_in(data) };
        #[cfg(feature = "kafka")]
        let attend = {
            let (process, runtime) = (self.cluster.process(), runtime.handle().clone());
            let shares = Arc::new(crate::feeds::Shares::new(settings.clone(), process, runtime));
            move |question| shares.answer(question)
        };
        #[cfg(not(feature = "kafka"))]
        let (attend, _) = (|(): ()| (), runtime);
        Crew::start(self.cluster.clone(), self.threads, shared, attend)
    }

    fn check_shared(&self, data: &Path) -> Result<(), RunError> {
        let (path, word) = (data.join(SIGN), new_token()?);
        if self.cluster.process() == 0 {
            std::fs::write(&path, &word).map_err(RunError::io("write to the data folder"))?;
        }
        let (word, name) =
            (self.cluster.announce(|| word)?, printable(&data.display().to_string()));
        match std::fs::read_to_string(path) {
            Ok(found) if found == word => Ok(()),
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                Err(RunError::io(format!("read {name}"))(cause))
            }
            _ => Err(RunError::NotUnderstood(format!(
                "{name} is not the data folder that process 0 has; all must share one"
            ))),
        }
    }
}

/// Resolves once another process has been told to stop, or the cluster has ended.
pub async fn stopping(crew: Option<Arc<Crew>>) {
    match crew {
        Some(crew) => drop(tokio::task::spawn_blocking(move || crew.await_stop()).await),
        None => std::future::pending().await,
    }
}

/// The part of any process but the first. It is needed until that has written its checkpoints, so it
/// passes a signal on.
pub async fn follow(crew: Arc<Crew>) -> Result<(), RunError> {
    let (signal, own) = (stop_signal().map_err(RunError::io("serve"))?, crew.clone());
    info!(process = crew.process(), "joined");
    tokio::spawn(async move {
        signal.await;
        info!("asking process 0 to shut down");
        tokio::task::spawn_blocking(move || own.ask_to_stop());
    });
    stopping(Some(crew)).await;
    Ok(())
}
