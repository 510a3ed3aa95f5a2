//! How a client of each version is set up.

use std::future::ready;

use {rumqttc_v4_next as v4, rumqttc_v5_next as v5};

use crate::brokers::Access;
use crate::hex;

/// Short, since a live clock goes on until a silent broker is known to be lost.
const KEEP_ALIVE_SECONDS: u16 = 5;
/// As long as events are kept by default.
const SESSION_SECONDS: u32 = 7 * 24 * 3600;
/// How many messages a broker may send before any is acknowledged, and so how many share a sync.
const IN_FLIGHT: u16 = 4096;
/// The protocol's own limit. Under a lower one, a large message would end the connection each time
/// that it came again, or be left out without a word.
const LARGEST_PACKET: usize = 268_435_455;

#[derive(Clone, Copy, PartialEq)]
pub enum Session {
    /// The broker forgets any that it had, and keeps none.
    Fresh,
    /// The broker keeps subscriptions and messages between connections.
    Kept,
}

/// Every broker must take an id of up to 23 letters and digits.
pub fn new_client_id() -> Result<String, String> {
    let mut random = [0; 8];
    getrandom::fill(&mut random).map_err(|why| format!("cannot make a client id: {why}"))?;
    Ok(format!("wayside{}", hex(&random)))
}

macro_rules! common_options {
    ($mqtt:ident, $access:expr, $id:expr) => {{
        let mut options = $mqtt::MqttOptions::new($id, $access.hosts[0].clone());
        options.set_keep_alive(KEEP_ALIVE_SECONDS).set_ack_mode($mqtt::AckMode::Manual);
        options.set_max_request_batch(256);
        if let Some((user, password)) = $access.login.clone() {
            options.set_credentials(user, password);
        }
        if let Some(tls) = $access.tls.clone() {
            options.set_transport($mqtt::Transport::Tls($mqtt::TlsConfiguration::Rustls(tls)));
        }
        options
    }};
}

fn network() -> v4::NetworkOptions {
    let mut network = v4::NetworkOptions::new();
    network.set_tcp_nodelay(true);
    network
}

pub fn version_3(
    access: &Access,
    id: &str,
    session: Session,
) -> Result<(v4::AsyncClient, v4::EventLoop), String> {
    let mut options = common_options!(v4, access, id);
    options.set_clean_session(session == Session::Fresh);
    options.set_max_packet_size(LARGEST_PACKET, LARGEST_PACKET);
    let built = v4::AsyncClient::builder(options).unbounded().try_build();
    let (client, mut events) = built.map_err(|why| format!("cannot set up MQTT: {why}"))?;
    events.set_network_options(network());
    Ok((client, events))
}

pub fn version_5(
    access: &Access,
    id: &str,
    session: Session,
) -> Result<(v5::AsyncClient, v5::EventLoop), String> {
    let mut options = common_options!(v5, access, id);
    options.set_network_options(network()).set_unlimited_incoming_packet_size();
    options.set_receive_maximum(Some(IN_FLIGHT));
    if session == Session::Kept {
        options.set_clean_start(false).set_session_expiry_interval(Some(SESSION_SECONDS));
        options.set_session_store(EmptySession);
    }
    let built = v5::AsyncClient::builder(options).unbounded().try_build();
    built.map_err(|why| format!("cannot set up MQTT: {why}"))
}

/// The client goes on with a broker's session only if it has its own half. One that publishes
/// nothing, and receives at QoS 1, has nothing in that half.
#[derive(Debug)]
struct EmptySession;

type Stored<'a, T> =
    std::pin::Pin<Box<dyn Future<Output = Result<T, v5::SessionStoreError>> + Send + 'a>>;

impl v5::SessionStore for EmptySession {
    fn load<'a>(
        &'a self,
        key: &'a v5::SessionStoreKey,
    ) -> Stored<'a, Option<v5::PersistedSession>> {
        Box::pin(ready(Ok(Some(v5::PersistedSession {
            format_version: 1,
            client_id: key.client_id().into(),
            clean_start: false,
            session_expiry_interval: Some(SESSION_SECONDS),
            outgoing_inflight_upper_limit: None,
            ack_mode: v5::PersistedAckMode::Manual,
            last_pkid: 0,
            last_puback: 0,
            replay: Vec::new(),
            incoming_qos2: Vec::new(),
        }))))
    }

    fn save<'a>(
        &'a self,
        _: &'a v5::SessionStoreKey,
        _: &'a v5::PersistedSession,
    ) -> Stored<'a, ()> {
        Box::pin(ready(Ok(())))
    }

    fn clear<'a>(&'a self, _: &'a v5::SessionStoreKey) -> Stored<'a, ()> {
        Box::pin(ready(Ok(())))
    }
}
