//! The provider's imports, each handed on to its capability.

use std::time::{Duration, SystemTime};

use isoform_capabilities as capabilities;
use isoform_capabilities::{
    CapabilityError, CapabilityErrorKind, HttpResponse, Process, ProcessEvent,
};
use isoform_model::provider::Report;
use wasmtime::component::Resource;

use crate::guest::{Guest, MOST_RANDOM};
use crate::world::isoform::provider::{cache, cluster, exec, files, http, report, system};
use crate::world::{ImportError, wit};

type Answer<T> = Result<T, ImportError>;

fn time(milliseconds: u32) -> Duration {
    Duration::from_millis(milliseconds.into())
}

impl wit::Host for Guest {
    fn convert_door_error(&mut self, error: ImportError) -> wasmtime::Result<wit::DoorError> {
        let ImportError::Capability(CapabilityError { kind, message }) = error else {
            return Err(error.into());
        };
        let kind = match kind {
            CapabilityErrorKind::Denied => {
                self.log.refused(&message);
                wit::DoorErrorKind::Denied
            }
            CapabilityErrorKind::NotFound => wit::DoorErrorKind::NotFound,
            CapabilityErrorKind::Failed => wit::DoorErrorKind::Failed,
            CapabilityErrorKind::Indeterminate => wit::DoorErrorKind::Indeterminate,
        };
        Ok(wit::DoorError { kind, message })
    }
}

impl report::Host for Guest {
    async fn log(&mut self, level: report::Level, message: String) -> wasmtime::Result<()> {
        match level {
            report::Level::Debug if !self.log.tracing => {}
            report::Level::Debug => self.log.say(Report::Trace, &message),
            report::Level::Info => self.log.say(Report::Info, &message),
            report::Level::Warning => self.log.say(Report::Warning, &message),
        }
        Ok(())
    }

    async fn progress(&mut self, message: String) -> wasmtime::Result<()> {
        self.log.progress(&message);
        Ok(())
    }
}

impl system::Host for Guest {
    async fn now(&mut self) -> wasmtime::Result<u64> {
        Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_millis().try_into()?)
    }

    async fn sleep(&mut self, milliseconds: u32) -> wasmtime::Result<()> {
        self.context.sleep(time(milliseconds)).await;
        Ok(())
    }

    async fn random(&mut self, length: u32) -> wasmtime::Result<Vec<u8>> {
        if length > MOST_RANDOM {
            wasmtime::bail!("it asked for more than {MOST_RANDOM} random bytes");
        }
        let mut bytes = vec![0; length as usize];
        getrandom::fill(&mut bytes)?;
        Ok(bytes)
    }
}

impl http::Host for Guest {
    async fn send(&mut self, request: http::Request) -> Answer<Resource<HttpResponse>> {
        let http::Request { method, url, headers, body } = request;
        let request = capabilities::HttpRequest { method, url, headers, body };
        let response = self.context.http_send(request).await?;
        Ok(self.table.push(response)?)
    }
}

impl http::HostResponse for Guest {
    async fn status(&mut self, response: Resource<HttpResponse>) -> wasmtime::Result<u16> {
        Ok(self.table.get(&response)?.status)
    }

    async fn headers(
        &mut self,
        response: Resource<HttpResponse>,
    ) -> wasmtime::Result<Vec<(String, String)>> {
        Ok(self.table.get(&response)?.headers.clone())
    }

    async fn read(&mut self, response: Resource<HttpResponse>, most: u32) -> Answer<Vec<u8>> {
        Ok(self.table.get_mut(&response)?.read(most as usize).await?)
    }

    async fn drop(&mut self, response: Resource<HttpResponse>) -> wasmtime::Result<()> {
        Ok(self.table.delete(response).map(drop)?)
    }
}

impl cluster::Host for Guest {
    async fn info(&mut self) -> Answer<String> {
        Ok(self.context.cluster_info()?)
    }

    async fn send(&mut self, request: cluster::Request) -> Answer<cluster::Response> {
        let cluster::Request { method, path, content_type, accept, body } = request;
        let request = capabilities::ClusterRequest { method, path, content_type, accept, body };
        let own = self.context.cluster_send(request).await?;
        Ok(cluster::Response { status: own.status, warnings: own.warnings, body: own.body })
    }

    async fn discover(
        &mut self,
        api_version: String,
        kind: String,
        fresh: bool,
    ) -> Answer<Option<String>> {
        Ok(self.context.discover(&api_version, &kind, fresh).await?)
    }

    async fn watch(
        &mut self,
        collection: String,
        name: String,
        seen: String,
        milliseconds: u32,
    ) -> Answer<cluster::Change> {
        Ok(match self.context.watch(&collection, &name, &seen, time(milliseconds)).await? {
            capabilities::Change::Changed(object) => cluster::Change::Changed(object),
            capabilities::Change::Gone(last) => cluster::Change::Gone(last),
            capabilities::Change::Quiet => cluster::Change::Quiet,
        })
    }
}

fn entry(entry: capabilities::Entry) -> files::Entry {
    let capabilities::Entry { name, kind, size, mode, target } = entry;
    let kind = match kind {
        capabilities::EntryKind::File => files::EntryKind::File,
        capabilities::EntryKind::Directory => files::EntryKind::Directory,
        capabilities::EntryKind::Link => files::EntryKind::Link,
    };
    files::Entry { name, kind, size, mode, target }
}

impl files::Host for Guest {
    async fn read(&mut self, path: String) -> Answer<Vec<u8>> {
        Ok(self.context.read_file(path).await?)
    }

    async fn stat(&mut self, path: String) -> Answer<files::Entry> {
        Ok(entry(self.context.stat(path).await?))
    }

    async fn entries(&mut self, directory: String) -> Answer<Vec<files::Entry>> {
        Ok(self.context.entries(directory).await?.into_iter().map(entry).collect())
    }

    async fn glob(&mut self, pattern: String) -> Answer<Vec<String>> {
        Ok(self.context.glob(pattern).await?)
    }

    async fn digest(&mut self, paths: Vec<String>) -> Answer<Vec<String>> {
        Ok(self.context.digest(paths).await?)
    }

    async fn write(&mut self, path: String, content: Vec<u8>, mode: u32) -> Answer<()> {
        Ok(self.context.write_file(path, content, mode).await?)
    }

    async fn remove(&mut self, path: String) -> Answer<()> {
        Ok(self.context.remove_file(path).await?)
    }
}

impl cache::Host for Guest {
    async fn get(&mut self, key: String) -> Answer<Option<Vec<u8>>> {
        Ok(self.context.cache_get(&key).await?)
    }

    async fn put(&mut self, key: String, content: Vec<u8>) -> Answer<()> {
        Ok(self.context.cache_put(&key, content).await?)
    }
}

impl exec::Host for Guest {
    async fn spawn(&mut self, command: exec::Command) -> Answer<Resource<Process>> {
        let exec::Command { arguments, environment, directory, input } = command;
        let command = capabilities::Command { arguments, environment, directory, input };
        Ok(self.table.push(self.context.spawn(command)?)?)
    }
}

impl exec::HostProcess for Guest {
    async fn next(&mut self, process: Resource<Process>, milliseconds: u32) -> Answer<exec::Event> {
        Ok(match self.table.get_mut(&process)?.next(time(milliseconds)).await? {
            ProcessEvent::Stdout(bytes) => exec::Event::Stdout(bytes),
            ProcessEvent::Stderr(bytes) => exec::Event::Stderr(bytes),
            ProcessEvent::Exited(code) => exec::Event::Exited(code),
            ProcessEvent::Quiet => exec::Event::Quiet,
        })
    }

    async fn drop(&mut self, process: Resource<Process>) -> wasmtime::Result<()> {
        Ok(self.table.delete(process).map(drop)?)
    }
}
