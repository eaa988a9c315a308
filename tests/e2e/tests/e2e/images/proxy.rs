//! A proxy that gives the real registry the quirks of a vendor's.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use isoform_e2e::Registry;

/// The request line and the headers, whose names are in lower case.
pub struct Head {
    pub method: String,
    pub target: String,
    headers: Vec<(String, String)>,
}

impl Head {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }
}

/// A whole response. Each of `headers` is a line.
pub fn reply(status: u16, headers: &[&str], body: &str) -> Option<String> {
    let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    Some(format!("HTTP/1.1 {status} Quirk\r\n{headers}connection: close\r\n\r\n{body}"))
}

/// Returns the proxy's host. A request for which `quirk` has no reply goes to the registry.
pub fn in_front_of(
    registry: &Registry,
    quirk: impl Fn(&Head) -> Option<String> + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let shared = Arc::new((registry.host().to_owned(), quirk));
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let shared = shared.clone();
            thread::spawn(move || relay(&client, &shared.0, &shared.1));
        }
    });
    host
}

fn relay(
    mut client: &TcpStream,
    upstream: &str,
    quirk: impl Fn(&Head) -> Option<String>,
) -> io::Result<()> {
    let mut reader = BufReader::new(client);
    // Clients try TLS first.
    if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        return client.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
    }
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let words: Vec<_> = lines[0].split(' ').collect();
    let headers = lines.iter().filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    if let Some(reply) = quirk(&Head { method: words[0].into(), target: words[1].into(), headers })
    {
        client.write_all(reply.as_bytes())?;
        client.shutdown(Shutdown::Write)?;
        return io::copy(&mut reader, &mut io::sink()).map(drop);
    }
    let server = TcpStream::connect(upstream)?;
    write!(&server, "{}\r\nconnection: close\r\n\r\n", lines.join("\r\n"))?;
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut reader, &mut &server));
        io::copy(&mut &server, &mut client)?;
        client.shutdown(Shutdown::Both)
    })
}
