//! What the host holds for one instance, and the limits that wasmtime enforces on it.

use std::sync::Arc;

use isoform_capabilities::CallContext;
use wasmtime::component::ResourceTable;
use wasmtime::{Engine, ResourceLimiter, Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::limits::{HANDLES, Limits, TABLE_ELEMENTS};
use crate::log::{Log, Stream};

/// The most random bytes that one request yields.
pub(crate) const MOST_RANDOM: u32 = 1 << 20;

pub(crate) struct Guest {
    pub context: Arc<CallContext>,
    pub log: Arc<Log>,
    pub table: ResourceTable,
    wasi: WasiCtx,
    /// Over all of its memories.
    memory_left: usize,
}

/// The guest asked for more memory than it may have.
#[derive(Debug, thiserror::Error)]
#[error("out of memory")]
pub(crate) struct TooMuchMemory;

impl Guest {
    /// WASI has clocks and randomness, and no arguments, variables, directories or sockets.
    pub fn store(
        engine: &Engine,
        limits: &Limits,
        context: Arc<CallContext>,
        log: Arc<Log>,
    ) -> Store<Self> {
        let wasi = WasiCtx::builder()
            .stdout(Stream(log.clone()))
            .stderr(Stream(log.clone()))
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .max_random_size(MOST_RANDOM.into())
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(HANDLES);
        let mut store =
            Store::new(engine, Self { context, log, table, wasi, memory_left: limits.memory });
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(limits.transfer);
        store.set_epoch_deadline(1);
        // Tokio's own yield lets timers and sockets be served before the guest goes on.
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl ResourceLimiter for Guest {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        // Trapping here gives the true cause; a guest's allocator would only abort.
        let left = self.memory_left.checked_sub(desired.saturating_sub(current));
        self.memory_left = left.ok_or(TooMuchMemory)?;
        Ok(true)
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(desired <= TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        1024
    }

    fn tables(&self) -> usize {
        64
    }

    fn memories(&self) -> usize {
        16
    }
}
