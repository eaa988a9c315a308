//! What the provider can be told to try. An action is a list: its name, then its arguments.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use isoform_sdk::bindings::isoform::provider::types::DoorError;
use isoform_sdk::bindings::isoform::provider::{cache, cluster, exec, files, http, report, system};
use isoform_sdk::{Json, json};

static CALLS: AtomicU32 = AtomicU32::new(0);

pub fn perform(action: &Json) -> Result<Json, String> {
    let text = |index: usize| action[index].as_str().unwrap_or_default();
    let number = action[1].as_u64().unwrap_or(0);
    let failed = |error: std::io::Error| error.to_string();
    Ok(match text(0) {
        "count" => json!(CALLS.fetch_add(1, Ordering::Relaxed)),
        "loop" => loop {
            black_box(());
        },
        "hoard" => loop {
            std::mem::forget(black_box(Vec::<u8>::with_capacity(1 << 20)));
        },
        "recurse" => json!(recurse(number)),
        "abort" => {
            eprintln!("{}", text(1));
            std::process::abort()
        }
        "sleep" => {
            report::progress("asleep");
            system::sleep(number.try_into().unwrap_or(u32::MAX));
            Json::Null
        }
        "log" => {
            for _ in 0..number {
                report::log(report::Level::Info, text(2));
                report::progress(text(2));
                println!("{}", text(2));
            }
            Json::Null
        }
        "fail" => return Err(text(1).into()),
        "environment" => json!(
            std::env::vars().map(|(name, _)| name).chain(std::env::args()).collect::<Vec<_>>()
        ),
        "variable" => json!(std::env::var(text(1)).map_err(|_| format!("{} is not set", text(1)))?),
        "wasi-read" => json!(std::fs::read_to_string(text(1)).map_err(failed)?),
        "socket" => json!(std::net::TcpStream::connect(text(1)).map(drop).map_err(failed)?),
        name => call_import(name, text(1), text(2), action).map_err(|error| error.message)?,
    })
}

/// Returns `depth`, by a sum that the compiler cannot turn into a loop. It takes no address, and so
/// uses up the host's stack and not the one in its own memory.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    let Some(below) = depth.checked_sub(1).map(recurse) else { return 0 };
    below + (below >> 60) + 1
}

fn call_import(name: &str, first: &str, second: &str, action: &Json) -> Result<Json, DoorError> {
    let text = |bytes: Vec<u8>| json!(String::from_utf8_lossy(&bytes));
    Ok(match name {
        "http" => {
            let request = http::Request::new(first, second);
            text(http::send(&request)?.read(1 << 16)?)
        }
        "cluster" => {
            let (method, path) = (first.into(), second.into());
            let request = cluster::Request {
                method,
                path,
                content_type: None,
                accept: None,
                body: Vec::new(),
            };
            json!(cluster::send(&request)?.status)
        }
        "read" => text(files::read(first)?),
        "write" => json!(files::write(first, second.as_bytes(), 0o644)?),
        "put" => json!(cache::put(first, second.as_bytes())?),
        "get" => cache::get(first)?.map_or(Json::Null, text),
        "exec" => {
            let words = action[1].as_array().into_iter().flatten().filter_map(Json::as_str);
            let arguments = words.map(str::to_owned).collect();
            let process = exec::spawn(&exec::Command {
                arguments,
                environment: Vec::new(),
                directory: None,
                input: Vec::new(),
            })?;
            loop {
                match process.next(1000)? {
                    exec::Event::Exited(code) => break json!(code),
                    exec::Event::Stdout(bytes) => {
                        report::progress(&String::from_utf8_lossy(&bytes))
                    }
                    exec::Event::Stderr(_) | exec::Event::Quiet => {}
                }
            }
        }
        _ => Json::Null,
    })
}
