//! Which hosts a user may make the server reach. Nothing here touches the network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde::Deserialize;
use url::{Host, Url};
use wayside_model::suggest::quote;

const fn v4(a: u8, b: u8, c: u8, d: u8, bits: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), bits)
}

const fn v6(a: u16, b: u16, bits: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), bits)
}

const SPECIAL_V4: [Ipv4Net; 15] = [
    v4(0, 0, 0, 0, 8),
    v4(10, 0, 0, 0, 8),
    v4(100, 64, 0, 0, 10),
    v4(127, 0, 0, 0, 8),
    // It looks public, but in Azure it is the host of the virtual machine.
    v4(168, 63, 129, 16, 32),
    v4(169, 254, 0, 0, 16),
    v4(172, 16, 0, 0, 12),
    v4(192, 0, 0, 0, 24),
    v4(192, 0, 2, 0, 24),
    v4(192, 88, 99, 0, 24),
    v4(192, 168, 0, 0, 16),
    v4(198, 18, 0, 0, 15),
    v4(198, 51, 100, 0, 24),
    v4(203, 0, 113, 0, 24),
    // Multicast, reserved and broadcast.
    v4(224, 0, 0, 0, 3),
];

const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
/// Protocols such as Teredo, and two ranges for documentation.
const SPECIAL_V6: [Ipv6Net; 3] = [v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x3fff, 0, 20)];

fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| {
        is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address.to_canonical() {
        IpAddr::V4(it) => !SPECIAL_V4.iter().any(|net| net.contains(&it)),
        IpAddr::V6(it) => match it.segments() {
            // NAT64, 6to4 and ISATAP lead to the IPv4 address within them.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [.., 0 | 0x200, 0x5efe, high, low] if !embedded(high, low) => false,
            _ => GLOBAL_V6.contains(&it) && !SPECIAL_V6.iter().any(|net| net.contains(&it)),
        },
    }
}

/// What the administrator opens although it is not public.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
enum Allowed {
    Net(IpNet),
    Socket(IpAddr, u16),
    Name(String, Option<u16>),
}

impl TryFrom<String> for Allowed {
    type Error = String;

    fn try_from(text: String) -> Result<Allowed, String> {
        let address = text.parse().map(|it: IpAddr| it.to_canonical().into());
        if let Ok(net) = address.or_else(|_| text.parse::<IpNet>()) {
            return Ok(Allowed::Net(net));
        }
        if let Ok(socket) = text.parse::<SocketAddr>() {
            return Ok(Allowed::Socket(socket.ip().to_canonical(), socket.port()));
        }
        let (host, port) = text.split_once(':').map_or((&*text, None), |it| (it.0, Some(it.1)));
        match (Host::parse(host), port.map(str::parse).transpose()) {
            (Ok(Host::Domain(name)), Ok(port)) if !name.contains('*') => {
                Ok(Allowed::Name(name.trim_end_matches('.').into(), port))
            }
            _ => Err(format!(
                "{} is not like `10.0.0.0/8`, `127.0.0.1:9000` or `hooks.internal`",
                quote(&text)
            )),
        }
    }
}

#[derive(Clone, Default, Deserialize)]
pub struct Guard(Vec<Allowed>);

pub fn closed(host: &str) -> String {
    let advice = "an administrator can open it with `allow` under `[outbound]`";
    format!("{} is not a public address; {advice}", quote(host))
}

/// Any URL of HTTP. The messages do not repeat it, since it may hold a secret.
pub fn parse(text: &str) -> Result<Url, String> {
    if text.len() > 4096 {
        return Err("the URL is longer than 4096 bytes".into());
    }
    let url = Url::parse(text).map_err(|why| format!("the URL cannot be read: {why}"))?;
    if !["http", "https"].contains(&url.scheme()) {
        return Err("the URL must begin with `http://` or `https://`".into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("the URL may hold no user or password; send them in a header".into());
    }
    Ok(url)
}

impl Guard {
    /// Settles all but where a name leads. The URL that it gives spells an address in the one way
    /// that was judged, whether it came as octal, hexadecimal or a single number.
    pub fn check(&self, text: &str) -> Result<Url, String> {
        let url = parse(text)?;
        let port = url.port_or_known_default();
        let address = match url.host().ok_or("the URL has no host")? {
            Host::Ipv4(it) => IpAddr::from(it),
            Host::Ipv6(it) => IpAddr::from(it),
            // A resolver is not told the port, so a name's is judged here.
            Host::Domain(name) => {
                let ports = Vec::from_iter(self.ports_of(name));
                if ports.is_empty() || ports.contains(&None) || ports.contains(&port) {
                    return Ok(url);
                }
                return Err(format!("{} is allowed only on another port", quote(name)));
            }
        };
        if self.opens(address, port) { Ok(url) } else { Err(closed(&address.to_string())) }
    }

    /// Whether a connection for `name` may go to `address`.
    pub fn admits(&self, name: &str, address: IpAddr) -> bool {
        self.ports_of(name).next().is_some() || self.opens(address, None)
    }

    fn opens(&self, address: IpAddr, port: Option<u16>) -> bool {
        let address = address.to_canonical();
        is_public(address)
            || self.0.iter().any(|allowed| match allowed {
                Allowed::Net(net) => net.contains(&address),
                Allowed::Socket(ip, only) => *ip == address && port == Some(*only),
                Allowed::Name(..) => false,
            })
    }

    fn ports_of(&self, name: &str) -> impl Iterator<Item = Option<u16>> {
        self.0.iter().filter_map(move |allowed| match allowed {
            Allowed::Name(it, port) if it == name.trim_end_matches('.') => Some(*port),
            _ => None,
        })
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn guard(allow: &[&str]) -> Guard {
        serde_json::from_value(allow.into()).unwrap()
    }

    #[test]
    fn only_public_addresses_are_open() {
        let private =
            "0.0.0.0 0.1.2.3 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9
            169.254.0.1 172.16.0.0 172.31.255.255 192.0.0.8 192.168.1.1 198.19.0.1 203.0.113.1
            224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 ::ffff:0:10.0.0.1
            64:ff9b::10.0.0.1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 2002:7f00:1:: 2002:c0a8:101::1
            2600::5efe:10.0.0.1 fc00::1 fd00::1 fe80::1 fec0::1 ff02::1";
        let public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0
            223.255.255.255 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1:: 2001:200::1 2600::1";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split_whitespace() {
                assert_eq!(guard(&[]).admits("a", address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn an_address_is_judged_in_any_spelling() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0x7f.1 127.0.0.1. %31%32%37.1
            １２７。０。０。１ [::ffff:7f00:1] [0:0:0:0:0:ffff:127.0.0.1]";
        for url in hosts.split_whitespace().map(|host| format!("HTTP://{host}:9000/a")) {
            assert!(guard(&[]).check(&url).unwrap_err().contains("not a public address"), "{url}");
            assert!(guard(&["127.0.0.1:9001"]).check(&url).is_err(), "{url}");
            assert!(guard(&["127.0.0.1:9000"]).check(&url).is_ok(), "{url}");
        }
    }

    #[test]
    fn an_entry_opens_just_what_it_names() {
        let guard = guard(&["10.0.0.0/8", "::1", "127.0.0.1:80", "Hooks.Internal", "db:8080"]);
        for url in ["http://10.1.2.3:1", "https://[::1]", "http://127.0.0.1", "http://db:8080"] {
            assert!(guard.check(url).is_ok(), "{url}");
        }
        for url in ["http://192.168.0.1", "https://127.0.0.1", "http://db", "http://DB.:8081"] {
            assert!(guard.check(url).is_err(), "{url}");
        }
        let admits = |name, address: &str| guard.admits(name, address.parse().unwrap());
        assert!(admits("hooks.internal.", "192.168.0.1") && admits("other", "10.0.0.1"));
        assert!(!admits("a.hooks.internal", "192.168.0.1") && !admits("other", "127.0.0.1"));
    }

    #[test]
    fn what_is_not_understood_is_refused() {
        for url in ["file:///a", "ftp://a", "a/b", "http://", "http://u:p@a", "http://[fe80::1%1]"]
        {
            assert!(guard(&[]).check(url).is_err(), "{url}");
        }
        for entry in ["", "10.0.0.0/33", "10.1", "*.internal", "http://a", "a:b", "a:70000"] {
            assert!(Allowed::try_from(entry.to_string()).is_err(), "{entry}");
        }
    }
}
