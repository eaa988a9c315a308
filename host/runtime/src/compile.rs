//! From bytes to a component that is ready to instantiate.
//!
//! A CI runner starts with an empty cache, so compiling is paid on every run and outweighs running.
//! Winch, which compiles five to eight times faster, goes first. Cranelift takes what Winch cannot:
//! other processors, newer instructions, and components that do not fit the instance pool.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use isoform_model::{Diagnostic, printable};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Strategy};

use crate::cache::Entry;
use crate::guest::Guest;
use crate::limits::{INSTANCES, STACK, TABLE_ELEMENTS};
use crate::world::{LIFECYCLE, Provider, ProviderPre, VERSION};

/// How long a guest computes before other calls, and the check of its limits, get a turn.
const TICK: Duration = Duration::from_millis(10);

/// What host functions may use of a call's stack once the guest has used up its own share.
const HOST_STACK: usize = 2 << 20;

/// Each is set up when it is first needed; an error is kept as text.
#[derive(Default)]
pub(crate) struct Compilers {
    winch: OnceLock<Result<Linker<Guest>, String>>,
    cranelift: OnceLock<Result<Linker<Guest>, String>>,
}

impl Compilers {
    /// Blocks for as long as compiling takes.
    pub fn prepare(
        &self,
        source: &str,
        bytes: &[u8],
        digest: &str,
        cache: Option<&Path>,
    ) -> Result<ProviderPre<Guest>, Diagnostic> {
        check_header(source, bytes)?;
        let compile = |linker: &Result<Linker<Guest>, String>| {
            let linker = linker.as_ref().map_err(Clone::clone)?;
            let engine = linker.engine();
            let entry = cache.map(|cache| Entry::new(cache, engine, digest));
            let component = match entry.as_ref().and_then(|entry| entry.load(engine)) {
                Some(component) => component,
                None => {
                    let component = Component::from_binary(engine, bytes)
                        .map_err(|error| format!("{error:#}"))?;
                    let _ = entry.map(|entry| entry.store(&component));
                    component
                }
            };
            Ok(link(source, linker, &component))
        };
        // The pool reserves terabytes of address space, which `ulimit -v` may forbid.
        let winch = || start(Strategy::Winch, true).or_else(|_| start(Strategy::Winch, false));
        compile(self.winch.get_or_init(winch))
            .or_else(|_| compile(self.cranelift.get_or_init(|| start(Strategy::Cranelift, false))))
            .map_err(|cause: String| {
                let cause = printable(&cause);
                Diagnostic::error(format!("cannot compile provider `{source}`: {cause}"))
                    .with_help("the file may be damaged or cut short; build or fetch it again")
            })?
    }
}

fn check_header(source: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
    match bytes.strip_prefix(b"\0asm") {
        Some([_, _, 0, 0, ..]) => Err(Diagnostic::error(format!(
            "provider `{source}` is a core WebAssembly module, not a component"
        ))
        .with_help("build it with `isoform provider build`, or for the target wasm32-wasip2")),
        Some(_) => Ok(()),
        None => Err(Diagnostic::error(format!("provider `{source}` is not a WebAssembly file"))
            .with_help("a provider is the .wasm file that `isoform provider build` makes")),
    }
}

fn link(
    source: &str,
    linker: &Linker<Guest>,
    component: &Component,
) -> Result<ProviderPre<Guest>, Diagnostic> {
    let shape = component.component_type();
    let exported =
        shape.exports(linker.engine()).find_map(|(name, _)| name.strip_prefix(LIFECYCLE));
    let Some(version) = exported.map(|rest| rest.trim_start_matches('@')) else {
        let message =
            format!("`{source}` is a component but not a provider: it does not export {LIFECYCLE}");
        return Err(Diagnostic::error(message));
    };
    let unfit = |why: &str| Diagnostic::error(format!("provider `{source}` {}", printable(why)));
    linker.instantiate_pre(component).and_then(ProviderPre::new).map_err(|error| {
        if version == VERSION {
            return unfit(&format!("does not fit the provider interface: {error:#}")).with_help(
                "a provider may import only `isoform:provider` and WASI 0.2 without `wasi:http`; \
                 rebuild it with this version's SDK",
            );
        }
        let built = format!("was built for version {version} of the provider interface");
        unfit(&format!("{built}, and this Isoform has {VERSION}")).with_help(
            "upgrade Isoform, or use a release of the provider that was built for this version",
        )
    })
}

fn start(strategy: Strategy, pooled: bool) -> Result<Linker<Guest>, String> {
    let mut config = Config::new();
    config.strategy(strategy).epoch_interruption(true);
    config.max_wasm_stack(STACK).async_stack_size(STACK + HOST_STACK);
    // Traps are reported without positions, and these tables take time and memory.
    config.generate_address_map(false).native_unwind_info(false).wasm_backtrace_max_frames(None);
    if pooled {
        config.allocation_strategy(pool());
    }
    let linked = Engine::new(&config).and_then(|engine| {
        let mut linker = Linker::new(&engine);
        crate::wasi::link(&mut linker)?;
        Provider::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        let engine = engine.weak();
        std::thread::Builder::new().name("epoch".into()).spawn(move || {
            while engine.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                std::thread::sleep(TICK);
            }
        })?;
        Ok(linker)
    });
    linked.map_err(|error| format!("{error:#}"))
}

/// Reusing slots spares each call its mappings and most of its page faults.
fn pool() -> PoolingAllocationConfig {
    let (memories, tables, modules) = (1, 4, 128);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(INSTANCES).total_stacks(INSTANCES).max_unused_warm_slots(32);
    pool.max_memories_per_component(memories).total_memories(INSTANCES * memories);
    pool.max_tables_per_component(tables).total_tables(INSTANCES * tables);
    pool.max_core_instances_per_component(modules).total_core_instances(INSTANCES * modules);
    pool.table_elements(TABLE_ELEMENTS);
    // Without the scan, keeping memory resident would touch pages that no guest uses.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto)
            .linear_memory_keep_resident(256 << 10)
            .table_keep_resident(16 << 10);
    }
    pool
}
