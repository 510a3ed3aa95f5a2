//! Judges where a name leads each time that a connection is made, so that the address that was
//! judged is the one that is used, however the name's answers change.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::guard::{Guard, closed};

type Found = BoxFuture<'static, io::Result<Vec<SocketAddr>>>;

pub struct Resolver {
    guard: Arc<Guard>,
    look_up: Box<dyn Fn(String) -> Found + Send + Sync>,
}

impl Resolver {
    pub fn new(guard: Guard) -> Resolver {
        let look_up = |name| -> Found {
            Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.collect()) })
        };
        Resolver { guard: guard.into(), look_up: Box::new(look_up) }
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (guard, found) = (self.guard.clone(), (self.look_up)(name.as_str().into()));
        Box::pin(async move {
            let mut addresses = found.await?;
            addresses.retain(|it| guard.admits(name.as_str(), it.ip()));
            if addresses.is_empty() {
                return Err(closed(name.as_str()).into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

/// Names here lead only to the test's own listener, or are never connected to.
#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::sync::Mutex;

    use super::super::guard::tests::guard;
    use super::super::{builder, fault};
    use super::*;

    /// It gives each of `answers` in turn.
    fn stand_in(allow: &[&str], answers: &[&[&str]]) -> Resolver {
        let parse = |it: &&[&str]| it.iter().map(|it| (it.parse().unwrap(), 0)).collect();
        let answers: Vec<Vec<(std::net::IpAddr, u16)>> = answers.iter().map(parse).collect();
        let answers = Mutex::new(answers.into_iter());
        let look_up = move |_| -> Found {
            let answer = answers.lock().unwrap().next().unwrap();
            Box::pin(async { Ok(answer.into_iter().map(SocketAddr::from).collect()) })
        };
        Resolver { guard: guard(allow).into(), look_up: Box::new(look_up) }
    }

    #[tokio::test]
    async fn each_answer_is_judged_anew() {
        let resolver = stand_in(&[], &[&["10.0.0.1", "11.0.0.1", "::1"], &["10.0.0.1"]]);
        let first = resolver.resolve("a.test".parse().unwrap()).await.unwrap();
        assert_eq!(Vec::from_iter(first.map(|it| it.ip().to_string())), ["11.0.0.1"]);
        assert!(resolver.resolve("a.test".parse().unwrap()).await.is_err());
    }

    #[tokio::test]
    async fn a_client_reaches_a_private_name_only_if_allowed_and_follows_no_redirect() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = std::thread::spawn(move || {
            let socket = listener.accept().unwrap().0;
            let lines = BufReader::new(&socket).lines().map(Result::unwrap);
            let head = Vec::from_iter(lines.take_while(|it| !it.is_empty()));
            let reply = "HTTP/1.1 307 Moved\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n";
            (&socket).write_all(reply.as_bytes()).unwrap();
            (head, listener)
        });
        let get = |allow: &[&str], path: &str| {
            let client = builder(None).unwrap().dns_resolver(stand_in(allow, &[&["127.0.0.1"]]));
            client.build().unwrap().get(format!("http://a.test:{port}/{path}")).send()
        };
        let refused = fault(get(&["b.test"], "secret").await.unwrap_err());
        assert!(refused.contains("`a.test` is not a public address"), "{refused}");
        assert!(!refused.contains("secret"), "{refused}");
        assert_eq!(get(&["a.test"], "allowed").await.unwrap().status(), 307);
        assert_eq!(server.join().unwrap().0[0], "GET /allowed HTTP/1.1");
    }
}
