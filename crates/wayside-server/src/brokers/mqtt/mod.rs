//! One connection to an MQTT broker, in either version, at QoS 1.
//!
//! It never connects again by itself, because an acknowledgement holds only on the connection that
//! brought its message.

mod options;

use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::task::AbortHandle;
use wayside_model::suggest::{printable, quote};
use {rumqttc_v4_next as v4, rumqttc_v5_next as v5};

pub use self::options::{Session, new_client_id};
use super::{Access, Message, Protocol};
use crate::certificates::reworded;

const CONNECTING: Duration = Duration::from_secs(10);

/// What may wait to be taken from the inbox. Past either, the socket is not read.
const MOST_MESSAGES: usize = 4096;
const MOST_BYTES: usize = 16 << 20;

enum Client {
    V4(v4::AsyncClient),
    V5(v5::AsyncClient),
}

/// The crates of the two versions have the same names for different types.
macro_rules! either {
    ($link:expr, |$client:ident, $mqtt:ident| $body:expr) => {
        match &$link.client {
            Client::V4($client) => {
                use v4 as $mqtt;
                $body
            }
            Client::V5($client) => {
                use v5 as $mqtt;
                $body
            }
        }
    };
}

/// Dropping it closes the connection.
pub struct Link {
    client: Client,
    task: AbortHandle,
    fault: Fault,
}

pub struct Inbox {
    messages: mpsc::Receiver<Incoming>,
    fault: Fault,
}

pub struct Incoming {
    pub topic: String,
    pub payload: Vec<u8>,
    /// None at QoS 0.
    pub packet: Option<u16>,
    _room: Option<OwnedSemaphorePermit>,
}

/// Why the connection ended. It is set before anything that waits on the connection fails.
#[derive(Clone, Default)]
struct Fault(Arc<OnceLock<String>>);

impl Fault {
    fn or(&self, otherwise: String) -> String {
        self.0.get().cloned().unwrap_or(otherwise)
    }

    fn cause(&self) -> String {
        self.or("the connection was closed".into())
    }
}

/// Where the task that reads the socket puts what it hears.
struct Outbox {
    connected: Option<oneshot::Sender<()>>,
    messages: mpsc::Sender<Incoming>,
    room: Arc<Semaphore>,
    fault: Fault,
}

impl Outbox {
    async fn pass(&mut self, topic: &[u8], payload: &[u8], packet: u16) {
        let bytes = (topic.len() + payload.len()).min(MOST_BYTES) as u32;
        let _room = self.room.clone().acquire_many_owned(bytes).await.ok();
        let (topic, packet) =
            (String::from_utf8_lossy(topic).into(), (packet > 0).then_some(packet));
        let _ =
            self.messages.send(Incoming { topic, payload: payload.into(), packet, _room }).await;
    }

    fn fail(&self, error: impl Display) {
        let what = match self.connected {
            Some(_) => "cannot connect to the broker",
            None => "the connection to the broker was lost",
        };
        let _ = self.fault.0.set(format!("{what}: {}", reworded(&printable(&error.to_string()))));
    }
}

macro_rules! listen {
    ($mqtt:ident, $events:ident, $outbox:ident) => {
        tokio::spawn(async move {
            loop {
                match $events.poll().await {
                    Ok($mqtt::Event::Incoming($mqtt::Packet::ConnAck(_))) => {
                        let _ = $outbox.connected.take().map(|it| it.send(()));
                    }
                    Ok($mqtt::Event::Incoming($mqtt::Packet::Publish(it))) => {
                        $outbox.pass(&it.topic, &it.payload, it.pkid).await;
                    }
                    Ok(_) => {}
                    Err(error) => return $outbox.fail(error),
                }
            }
        })
    };
}

pub async fn connect(access: &Access, id: &str, session: Session) -> Result<(Link, Inbox), String> {
    let ((sender, messages), fault) = (mpsc::channel(MOST_MESSAGES), Fault::default());
    let ((connected, accepted), room) = (oneshot::channel(), Semaphore::new(MOST_BYTES).into());
    let mut outbox =
        Outbox { connected: Some(connected), messages: sender, room, fault: fault.clone() };
    let (client, task) = if access.protocol == Protocol::Mqtt5 {
        let (client, mut events) = options::version_5(access, id, session)?;
        (Client::V5(client), listen!(v5, events, outbox))
    } else {
        let (client, mut events) = options::version_3(access, id, session)?;
        (Client::V4(client), listen!(v4, events, outbox))
    };
    let link = Link { client, task: task.abort_handle(), fault: fault.clone() };
    let accepted = tokio::time::timeout(CONNECTING, accepted).await;
    accepted.map_err(|_| "the broker did not answer in time")?.map_err(|_| fault.cause())?;
    Ok((link, Inbox { messages, fault }))
}

/// What waits for the broker must be raced against the inbox, which tells when the connection ends.
impl Link {
    pub fn is_lost(&self) -> bool {
        self.task.is_finished()
    }

    fn failed(&self, what: &str, topic: &str, error: impl Display) -> String {
        self.fault.or(format!("the broker refused {what}: {}: {error}", quote(topic)))
    }

    pub async fn subscribe(&self, filter: &str) -> Result<(), String> {
        let failed = |error: &dyn Display| self.failed("a subscription", filter, error);
        either!(self, |client, mqtt| {
            let notice = client.subscribe_tracked(filter, mqtt::QoS::AtLeastOnce).await;
            let notice = notice.map_err(|it| failed(&it))?;
            notice.wait_completion_async().await.map_err(|it| failed(&it))
        })
    }

    /// The broker may never have had the subscription, so any answer will do.
    pub async fn unsubscribe(&self, filter: &str) -> Result<(), String> {
        let failed = |error: &dyn Display| self.failed("to end a subscription", filter, error);
        either!(self, |client, mqtt| {
            let notice: mqtt::UnsubscribeNotice =
                client.unsubscribe_tracked(filter).await.map_err(|it| failed(&it))?;
            notice.wait_async().await.map(drop).map_err(|it| failed(&it))
        })
    }

    pub async fn publish(&self, topic: &str, messages: &[Message]) -> Result<(), String> {
        let failed = |error: &dyn Display| self.failed("a message", topic, error);
        either!(self, |client, mqtt| {
            let mut notices = Vec::new();
            for Message { body, .. } in messages {
                let options = mqtt::PublishOptions::at_least_once();
                let notice = client.publish_tracked(topic, body.clone(), options).await;
                notices.push(notice.map_err(|it| failed(&it))?);
            }
            for notice in notices {
                // A broker may close the connection after a refusal, which is then the better cause.
                notice.wait_completion_async().await.map_err(|error| match error {
                    mqtt::PublishNoticeError::Recv => self.fault.cause(),
                    error => format!("the broker refused a message: {}: {error}", quote(topic)),
                })?;
            }
            Ok(())
        })
    }

    /// Call it in the order in which the messages came.
    pub async fn acknowledge(&self, packet: u16) -> Result<(), String> {
        let is_queued = match &self.client {
            Client::V4(it) => {
                it.manual_ack(v4::ManualAck::PubAck(v4::PubAck::new(packet))).await.is_ok()
            }
            Client::V5(it) => {
                it.manual_ack(v5::ManualAck::PubAck(v5::PubAck::new(packet, None))).await.is_ok()
            }
        };
        if is_queued { Ok(()) } else { Err(self.fault.cause()) }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Inbox {
    /// Waits for a message, and gives all that have come.
    pub async fn take(&mut self) -> Result<Vec<Incoming>, String> {
        let mut messages = Vec::new();
        self.messages.recv_many(&mut messages, MOST_MESSAGES).await;
        if messages.is_empty() { Err(self.fault.cause()) } else { Ok(messages) }
    }

    /// Waits until the connection ends, and gives why.
    pub async fn lost(&mut self) -> String {
        while self.messages.recv().await.is_some() {}
        self.fault.cause()
    }
}
