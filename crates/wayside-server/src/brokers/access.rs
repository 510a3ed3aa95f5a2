//! From a broker's settings to what it takes to connect. No error repeats a URL or a password.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use url::Url;
use wayside_model::suggest::{printable, quote};

use super::topics::OutletTopics;
use crate::certificates;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Broker {
    url: String,
    version: Option<String>,
    user: Option<String>,
    password: Option<String>,
    password_file: Option<PathBuf>,
    password_env: Option<String>,
    sasl: Option<Sasl>,
    /// The authorities to trust in place of the system's.
    ca_file: Option<PathBuf>,
    certificate_file: Option<PathBuf>,
    key_file: Option<PathBuf>,
    outlet_topics: Option<String>,
    #[serde(skip)]
    access: OnceLock<Result<Arc<Access>, String>>,
}

#[derive(Clone, Copy, Deserialize)]
pub enum Sasl {
    #[serde(rename = "PLAIN")]
    Plain,
    #[serde(rename = "SCRAM-SHA-256")]
    ScramSha256,
    #[serde(rename = "SCRAM-SHA-512")]
    ScramSha512,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Mqtt3,
    Mqtt5,
    Kafka,
}

pub struct Access {
    pub protocol: Protocol,
    /// Never empty. Only Kafka has several.
    pub hosts: Vec<(String, u16)>,
    /// A user and their password.
    pub login: Option<(String, String)>,
    #[cfg_attr(not(feature = "kafka"), expect(dead_code))]
    pub sasl: Sasl,
    pub tls: Option<Arc<ClientConfig>>,
    pub(super) outlet_topics: Option<OutletTopics>,
}

impl Broker {
    /// Files are read at the first call, from `folder` if their paths are relative.
    pub(super) fn access(&self, folder: &Path) -> Result<Arc<Access>, String> {
        self.access.get_or_init(|| self.resolve(folder).map(Arc::new)).clone()
    }

    fn resolve(&self, folder: &Path) -> Result<Access, String> {
        let (scheme, hosts) = self.url.split_once("://").unwrap_or_default();
        let (is_kafka, is_secure, port) = match scheme {
            "mqtt" => (false, false, 1883),
            "mqtts" => (false, true, 8883),
            "kafka" => (true, false, 9092),
            "kafkas" => (true, true, 9093),
            _ => {
                return Err("`url` must begin with mqtt://, mqtts://, kafka:// or kafkas://".into());
            }
        };
        let hosts = hosts.trim_end_matches('/').split(',').map(|it| host(it.trim(), port));
        let hosts: Vec<_> = hosts.collect::<Option<_>>().ok_or(
            "`url` takes only hosts and ports, as in mqtt://HOST:PORT; a user goes in `user`",
        )?;
        let protocol = match (is_kafka, self.version.as_deref()) {
            (true, None) if cfg!(feature = "kafka") => Protocol::Kafka,
            (true, None) => return Err("this build lacks the feature `kafka`".into()),
            (true, Some(_)) => return Err("`version` is for MQTT".into()),
            (false, _) if hosts.len() > 1 => return Err("an MQTT broker has one host".into()),
            (false, _) if self.sasl.is_some() => return Err("`sasl` is for Kafka".into()),
            (false, None | Some("3.1.1")) => Protocol::Mqtt3,
            (false, Some("5")) => Protocol::Mqtt5,
            (false, Some(_)) => return Err(r#"`version` is "3.1.1" or "5""#.into()),
        };
        let login = match (self.user.clone(), self.password(folder)?) {
            (Some(user), password) => Some((user, password.unwrap_or_default())),
            (None, None) if self.sasl.is_none() => None,
            (None, _) => return Err("a password and `sasl` need a `user`".into()),
        };
        let files = [&self.ca_file, &self.certificate_file, &self.key_file];
        if !is_secure && files.iter().any(|it| it.is_some()) {
            return Err(format!("certificates need TLS, so a `url` that begins with {scheme}s://"));
        }
        Ok(Access {
            protocol,
            hosts,
            login,
            sasl: self.sasl.unwrap_or(Sasl::Plain),
            tls: is_secure.then(|| self.tls(folder).map(Arc::new)).transpose()?,
            outlet_topics: (self.outlet_topics.as_deref())
                .map(|it| OutletTopics::parse(protocol, it))
                .transpose()?,
        })
    }

    fn password(&self, folder: &Path) -> Result<Option<String>, String> {
        match (&self.password, &self.password_file, &self.password_env) {
            (given, None, None) => Ok(given.clone()),
            (None, Some(file), None) => with_file(folder, file, |path| {
                Ok(Some(std::fs::read_to_string(path)?.trim_end_matches(['\r', '\n']).into()))
            }),
            (None, None, Some(name)) => std::env::var(name)
                .map(Some)
                .map_err(|_| format!("the environment has no text in {}", quote(name))),
            _ => Err("give only one of `password`, `password_file` and `password_env`".into()),
        }
    }

    fn tls(&self, folder: &Path) -> Result<ClientConfig, String> {
        let roots = match &self.ca_file {
            Some(file) => with_file(folder, file, certificates::authorities_in)?,
            None => certificates::system_authorities(),
        };
        crate::choose_cryptography();
        let provider = CryptoProvider::get_default().ok_or("this build has no TLS")?.clone();
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|why| why.to_string())?.with_root_certificates(roots);
        match (&self.certificate_file, &self.key_file) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (Some(chain), Some(key)) => {
                let chain = with_file(folder, chain, certificates::in_file)?;
                with_file(folder, key, |path| {
                    Ok(builder.with_client_auth_cert(chain, PrivateKeyDer::from_pem_file(path)?)?)
                })
            }
            _ => Err("`certificate_file` and `key_file` go together".into()),
        }
    }
}

fn host(text: &str, usual_port: u16) -> Option<(String, u16)> {
    let url = Url::parse(&format!("tcp://{text}")).ok()?;
    let host =
        url.host_str().filter(|it| !it.is_empty() && !text.contains(['@', '/', '?', '#']))?;
    Some((host.into(), url.port().unwrap_or(usual_port)))
}

fn with_file<T>(
    folder: &Path,
    file: &Path,
    read: impl FnOnce(&Path) -> Result<T, Box<dyn Error>>,
) -> Result<T, String> {
    let name = printable(&file.display().to_string());
    read(&folder.join(file)).map_err(|why| format!("cannot use {name}: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(settings: &str) -> Result<Access, String> {
        toml::from_str::<Broker>(settings).unwrap().resolve(Path::new(env!("CARGO_MANIFEST_DIR")))
    }

    #[test]
    fn a_url_gives_hosts_and_the_usual_ports() {
        let hosts = |url| resolve(&format!("url = '{url}'")).unwrap().hosts;
        assert_eq!(hosts("mqtt://a.example/"), [("a.example".into(), 1883)]);
        assert_eq!(hosts("mqtt://[::1]:5"), [("[::1]".into(), 5)]);
        #[cfg(feature = "kafka")]
        assert_eq!(hosts("kafka://a, b:7"), [("a".into(), 9092), ("b".into(), 7)]);
    }

    #[test]
    fn a_mistake_is_named_without_the_secret() {
        for (settings, cause) in [
            ("url = 'http://a'", "must begin with"),
            ("url = 'mqtt://me:secret@a'", "a user goes in `user`"),
            ("url = 'mqtt://'", "only hosts and ports"),
            ("url = 'mqtt://a,b'", "one host"),
            ("url = 'mqtt://a'\nversion = '4'", "`version` is"),
            ("url = 'mqtt://a'\nsasl = 'PLAIN'", "is for Kafka"),
            ("url = 'mqtt://a'\npassword = 'secret'", "need a `user`"),
            ("url = 'mqtt://a'\npassword = 'secret'\npassword_env = 'X'", "only one of"),
            ("url = 'mqtt://a'\nuser = 'u'\npassword_env = 'WAYSIDE_UNSET'", "`WAYSIDE_UNSET`"),
            ("url = 'mqtt://a'\nuser = 'u'\npassword_file = 'none'", "cannot use none"),
            ("url = 'mqtt://a'\nca_file = 'ca.pem'", "begins with mqtts://"),
            ("url = 'mqtts://a'\nca_file = 'Cargo.toml'", "no certificate"),
            ("url = 'mqtts://a'\nkey_file = 'key.pem'", "go together"),
        ] {
            let why = resolve(settings).err().unwrap();
            assert!(why.contains(cause) && !why.contains("secret"), "{why}");
        }
    }
}
