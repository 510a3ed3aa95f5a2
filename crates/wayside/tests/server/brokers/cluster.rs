//! A Kafka broker of the test's own, driven through `Cluster.java`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use tempfile::TempDir;

use super::{free_port, write_certificate};

const PASSWORD: &str = "the-password-of-the-broker";

pub struct Cluster {
    folder: TempDir,
    port: u16,
    secure_port: u16,
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Cluster {
    pub fn start() -> Cluster {
        let root = env!("CARGO_MANIFEST_DIR");
        let jars = std::env::var("WAYSIDE_KAFKA").unwrap_or(format!("{root}/../../target/kafka"));
        let Ok(jars) = fs::canonicalize(jars) else { panic!("run .ci/install-kafka") };
        let (folder, [port, secure_port, controller]) =
            (TempDir::new().unwrap(), [(); 3].map(|()| free_port()));
        write_certificate(folder.path());
        let security = "org.apache.kafka.common.security";
        let settings = format!(
            r#"process.roles=broker,controller
            node.id=1
            log.dirs=data
            controller.quorum.voters=1@127.0.0.1:{controller}
            controller.listener.names=CONTROLLER
            listeners=PLAINTEXT://127.0.0.1:{port},SASL_SSL://127.0.0.1:{secure_port},CONTROLLER://127.0.0.1:{controller}
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
            ssl.keystore.type=PEM
            ssl.keystore.location=both.pem
            sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
            listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
            listener.name.sasl_ssl.plain.sasl.jaas.config={security}.plain.PlainLoginModule required user_wayside="{PASSWORD}";
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1
            transaction.state.log.num.partitions=1
            log.cleaner.dedupe.buffer.size=2097152
            broker.heartbeat.interval.ms=200
            "#
        );
        fs::write(folder.path().join("settings"), settings).unwrap();
        let mut java = Command::new("java");
        java.args(["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]);
        java.arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn").arg("-cp").arg(jars.join("*"));
        java.arg(format!("{root}/tests/server/brokers/Cluster.java"));
        java.args([&format!("127.0.0.1:{port}"), PASSWORD]).current_dir(&folder);
        let log = File::create(folder.path().join("log")).unwrap();
        let mut child =
            java.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut cluster = Cluster { folder, port, secure_port, child, answers };
        cluster.order("start");
        cluster
    }

    /// For the server's file: the broker `b`, and the same over TLS as `plain`, `scram` and `mistaken`.
    pub fn settings(&self) -> String {
        let (port, secure_port, folder) =
            (self.port, self.secure_port, self.folder.path().display());
        let logins = [
            ("plain", "PLAIN", PASSWORD),
            ("scram", "SCRAM-SHA-512", PASSWORD),
            ("mistaken", "PLAIN", "x"),
        ];
        let secure = logins.map(|(name, sasl, password)| {
            format!(
                "[brokers.{name}]\nurl = 'kafkas://127.0.0.1:{secure_port}'\nca_file = '{folder}/cert.pem'
                user = 'wayside'\npassword = '{password}'\nsasl = '{sasl}'\n"
            )
        });
        secure.concat() + &format!("[brokers.b]\nurl = 'kafka://127.0.0.1:{port}'\n")
    }

    /// Gives what it prints.
    pub fn order(&mut self, command: &str) -> Vec<String> {
        let _ = writeln!(self.child.stdin.as_mut().unwrap(), "{command}");
        let mut printed = Vec::new();
        for line in (&mut self.answers).lines().map(Result::unwrap) {
            if line == "done" {
                return printed;
            }
            printed.push(line);
        }
        panic!("{}", fs::read_to_string(self.folder.path().join("log")).unwrap());
    }

    /// Each message is a partition, and a value with no spaces. Returns once the broker has them.
    pub fn send(&mut self, topic: &str, messages: impl IntoIterator<Item = (usize, String)>) {
        let line = |(partition, value)| format!("send {topic} {partition} key {value}\n");
        self.order(&(String::from_iter(messages.into_iter().map(line)) + "flush"));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
