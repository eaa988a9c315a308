//! Small servers on loopback, which last until the tests end.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

/// A request less its body.
pub struct Head {
    /// In upper case.
    pub method: String,
    /// The path and query.
    pub target: String,
    lines: Vec<String>,
}

impl Head {
    /// The value of a header, or nothing.
    pub fn header(&self, name: &str) -> &str {
        let mut headers = self.lines.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }
}

/// What a server does with a request.
pub enum Answer {
    /// Sends this status, these header lines and this body.
    Reply(u16, Vec<String>, Vec<u8>),
    /// Passes the request on to this host.
    Forward(String),
    /// Accepts a `CONNECT`, and joins the client to this host.
    Tunnel(String),
}

/// A reply with no header of its own.
pub fn reply(status: u16, body: impl Into<Vec<u8>>) -> Answer {
    Answer::Reply(status, Vec::new(), body.into())
}

/// Starts an HTTP server, and returns its `127.0.0.1:PORT`.
pub fn serve(answer: impl Fn(&Head) -> Answer + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let host = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || handle(&client, &*answer));
        }
    });
    host
}

fn handle(mut client: &TcpStream, answer: impl Fn(&Head) -> Answer) -> io::Result<()> {
    let mut reader = BufReader::new(client);
    // A registry's clients try TLS first.
    if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        return client.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
    }
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let [method, target] = [0, 1].map(|at| lines[0].split(' ').nth(at).unwrap().to_owned());
    let head = Head { method, target, lines };
    let close = |lines: &[String]| format!("{}\r\nconnection: close\r\n\r\n", lines.join("\r\n"));
    let (host, to_server, to_client) = match answer(&head) {
        Answer::Reply(status, mut lines, body) => {
            lines.insert(0, format!("HTTP/1.1 {status} -\r\ncontent-length: {}", body.len()));
            client.write_all(&[close(&lines).into_bytes(), body].concat())?;
            client.shutdown(Shutdown::Write)?;
            return io::copy(&mut reader, &mut io::sink()).map(drop);
        }
        Answer::Forward(host) => (host, close(&head.lines), ""),
        Answer::Tunnel(host) => (host, String::new(), "HTTP/1.1 200 OK\r\n\r\n"),
    };
    let server = TcpStream::connect(host)?;
    write!(&server, "{to_server}")?;
    write!(client, "{to_client}")?;
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut reader, &mut &server).and(server.shutdown(Shutdown::Write)));
        io::copy(&mut &server, &mut client)?;
        client.shutdown(Shutdown::Both)
    })
}

/// A port that nobody is meant to connect to.
pub struct Decoy(TcpListener);

impl Decoy {
    /// Listens, and also returns its `127.0.0.1:PORT`.
    pub fn start() -> (Self, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let host = listener.local_addr().unwrap().to_string();
        (Self(listener), host)
    }

    /// Asserts that no connection has come.
    #[track_caller]
    pub fn assert_untouched(&self) {
        assert_eq!(self.0.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}
