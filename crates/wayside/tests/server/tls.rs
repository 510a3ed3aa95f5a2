//! TLS, and the limits on connections.

use std::fs;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tempfile::TempDir;

use crate::process::{ADMIN_TOKEN, Server, fails, serve_command};
use crate::{FAST, TRAFFIC, eventually};

pub const TLS: &str = "[tls]\ncertificate = \"cert.pem\"\nkey = \"key.pem\"\n";

pub fn certify(folder: &Path) -> CertificateDer<'static> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_string()]).unwrap();
    fs::write(folder.join("cert.pem"), made.cert.pem()).unwrap();
    fs::write(folder.join("key.pem"), made.signing_key.serialize_pem()).unwrap();
    made.cert.into()
}

fn start(settings: &str) -> (Server, CertificateDer<'static>) {
    let folder = TempDir::new().unwrap();
    let certificate = certify(folder.path());
    (Server::start_in(folder, &format!("{TLS}{settings}"), Some(ADMIN_TOKEN)), certificate)
}

fn connect(server: &Server) -> TcpStream {
    let socket = TcpStream::connect(server.admin.address).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    socket
}

fn secure(server: &Server, trusted: &CertificateDer<'static>) -> impl Read + Write + use<> {
    let mut roots = RootCertStore::empty();
    roots.add(trusted.clone()).unwrap();
    #[allow(deprecated, reason = "it takes the one provider that is built")]
    let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let session = ClientConnection::new(config.into(), server.admin.address.ip().into()).unwrap();
    StreamOwned::new(session, connect(server))
}

/// The connection stays open.
fn ask_who(socket: &mut (impl Read + Write)) -> io::Result<()> {
    let head =
        format!("HEAD /v1/me HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\n\r\n");
    socket.write_all(head.as_bytes())?;
    let (mut reply, mut byte) = (Vec::new(), [0]);
    while !reply.ends_with(b"\r\n\r\n") {
        socket.read_exact(&mut byte)?;
        reply.extend(byte);
    }
    assert!(reply.starts_with(b"HTTP/1.1 200"));
    Ok(())
}

fn is_closed(mut socket: impl Read) -> bool {
    let error = socket.read_to_end(&mut Vec::new()).err().map(|it| it.kind());
    error != Some(io::ErrorKind::WouldBlock)
}

#[test]
fn it_speaks_only_tls_and_takes_a_new_certificate_at_sighup() {
    let (mut server, first) = start("");
    let mut lasting = secure(&server, &first);
    ask_who(&mut lasting).unwrap();
    assert!(server.admin.attempt("GET /healthz", b"").is_err());

    fs::write(server.path("key.pem"), "half written").unwrap();
    server.send_signal("HUP");
    let log = || fs::read_to_string(server.path("log")).unwrap();
    eventually(|| log().contains("the old certificate stays").then_some(()));
    ask_who(&mut secure(&server, &first)).unwrap();

    let second = certify(server.folder.path());
    server.send_signal("HUP");
    eventually(|| ask_who(&mut secure(&server, &second)).ok());
    assert!(ask_who(&mut secure(&server, &first)).is_err());
    ask_who(&mut lasting).unwrap();

    let _silent = connect(&server);
    assert_eq!(server.signal("TERM"), Some(0));
    assert!(!fs::read_to_string(server.path("log")).unwrap().contains("cut off"));
}

#[test]
fn files_that_cannot_work_stop_the_start() {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    let refused = |cause| fails(&mut serve_command(folder.path()), 2, cause);
    fs::write(path("wayside.toml"), TLS).unwrap();
    refused("cannot use the certificate cert.pem");
    certify(folder.path());
    let key = fs::read(path("key.pem")).unwrap();
    certify(folder.path());
    fs::write(path("key.pem"), &key).unwrap();
    refused("it is not that of the certificate");
    fs::write(path("cert.pem"), &key).unwrap();
    refused("it holds no unencrypted certificate in PEM");
}

#[test]
fn a_client_that_does_not_finish_its_handshake_or_its_head_is_cut_off() {
    let (server, certificate) = start("[connections]\nwait = \"0.5 s\"");
    let silent = connect(&server);
    let slow = eventually(|| {
        let mut socket = secure(&server, &certificate);
        socket.write_all(b"GET /healthz HTTP/1.1\r\nHo").ok().map(|()| socket)
    });
    let idle = eventually(|| {
        let mut socket = secure(&server, &certificate);
        ask_who(&mut socket).ok().map(|()| socket)
    });
    assert!(is_closed(silent) && is_closed(slow) && is_closed(idle));
}

#[test]
fn strangers_make_room_for_users_and_users_are_capped() {
    let server = Server::recorded("[connections]\nmost = 8\nwait = \"1 h\"");
    server.admin.subscribe("r", FAST);
    let mut follower = server.admin.follow("", "");
    let strangers = Vec::from_iter((0..50).map(|_| connect(&server)));
    server.admin.play(TRAFFIC);
    assert_eq!(follower.event().unwrap().0, 1);

    let user = || Some(connect(&server)).and_then(|mut it| ask_who(&mut it).ok().map(|()| it));
    let mut users = Vec::from_iter((0..7).map(|_| eventually(user)));
    assert!(user().is_none());
    assert!(strangers.into_iter().all(is_closed));
    users.pop();
    eventually(user);
}
