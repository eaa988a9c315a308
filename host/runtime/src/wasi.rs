//! WASI as providers get it, with word for the user when one asks for what it lacks.

use isoform_capabilities::Settings;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily};
use wasmtime_wasi::p2::{TcpSocket, UdpSocket};

use crate::guest::Guest;

/// The version under which `wasmtime_wasi` links its interfaces.
const VERSION: &str = "0.2.12";

type Store<'a> = StoreContextMut<'a, Guest>;

pub(crate) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    refuse_socket::<TcpSocket>(linker, "tcp")?;
    refuse_socket::<UdpSocket>(linker, "udp")?;
    let mut environment = linker.instance(&format!("wasi:cli/environment@{VERSION}"))?;
    environment.func_wrap("get-environment", |store: Store<'_>, (): ()| {
        store.data().log.note_environment();
        Ok((Vec::<(String, String)>::new(),))
    })?;
    environment.func_wrap("get-arguments", |_, (): ()| Ok((Vec::<String>::new(),)))?;
    environment.func_wrap("initial-cwd", |_, (): ()| Ok((None::<String>,)))?;
    linker.allow_shadowing(false);
    Ok(())
}

fn refuse_socket<T: 'static>(linker: &mut Linker<Guest>, kind: &str) -> wasmtime::Result<()> {
    let mut sockets = linker.instance(&format!("wasi:sockets/{kind}-create-socket@{VERSION}"))?;
    let refuse = |store: Store<'_>, _: (IpAddressFamily,)| {
        let log = &store.data().log;
        log.refused(&format!(
            "provider `{}` may not open a socket: no grant allows that; it can send requests \
             under the grant `http`",
            log.provider
        ));
        Ok((Err::<Resource<T>, _>(ErrorCode::AccessDenied),))
    };
    sockets.func_wrap(&format!("create-{kind}-socket"), refuse)
}

/// Explains the `complaint` of a provider that looked at its empty environment, if it names a
/// variable that the user has set. Looking alone says nothing, as runtimes do so by themselves.
pub(crate) fn withheld_variable(
    provider: &str,
    complaint: &str,
    settings: &Settings,
) -> Option<String> {
    let mut words = complaint.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = words.find(|word| word.len() > 2 && settings.environment.contains_key(*word))?;
    Some(format!(
        "provider `{provider}` may not read ${name}: it gets a variable only as a setting whose \
         schema has `\"x-env\": [\"{name}\"]`"
    ))
}
