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
use crate::world::wit;

type Answer<T> = wasmtime::Result<Result<T, wit::DoorError>>;

fn time(milliseconds: u32) -> Duration {
    Duration::from_millis(milliseconds.into())
}

impl Guest {
    fn answer<T>(&self, result: Result<T, CapabilityError>) -> Answer<T> {
        Ok(result.map_err(|CapabilityError { kind, message }| {
            let kind = match kind {
                CapabilityErrorKind::Denied => {
                    self.log.refused(&message);
                    wit::DoorErrorKind::Denied
                }
                CapabilityErrorKind::NotFound => wit::DoorErrorKind::NotFound,
                CapabilityErrorKind::Failed => wit::DoorErrorKind::Failed,
                CapabilityErrorKind::Indeterminate => wit::DoorErrorKind::Indeterminate,
            };
            wit::DoorError { kind, message }
        }))
    }

    fn handle<T: Send + 'static>(
        &mut self,
        result: Result<T, CapabilityError>,
    ) -> Answer<Resource<T>> {
        let handle = match result {
            Ok(resource) => Ok(self.table.push(resource)?),
            Err(error) => Err(error),
        };
        self.answer(handle)
    }
}

impl wit::Host for Guest {}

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
        wasmtime::ensure!(
            length <= MOST_RANDOM,
            "it asked for more than {MOST_RANDOM} random bytes"
        );
        let mut bytes = vec![0; length as usize];
        getrandom::fill(&mut bytes)?;
        Ok(bytes)
    }
}

impl http::Host for Guest {
    async fn send(&mut self, request: http::Request) -> Answer<Resource<HttpResponse>> {
        let http::Request { method, url, headers, body } = request;
        let response =
            self.context.http_send(capabilities::HttpRequest { method, url, headers, body }).await;
        self.handle(response)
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
        let part = self.table.get_mut(&response)?.read(most as usize).await;
        self.answer(part)
    }

    async fn drop(&mut self, response: Resource<HttpResponse>) -> wasmtime::Result<()> {
        Ok(self.table.delete(response).map(drop)?)
    }
}

impl cluster::Host for Guest {
    async fn info(&mut self) -> Answer<String> {
        self.answer(self.context.cluster_info())
    }

    async fn send(&mut self, request: cluster::Request) -> Answer<cluster::Response> {
        let cluster::Request { method, path, content_type, accept, body } = request;
        let request = capabilities::ClusterRequest { method, path, content_type, accept, body };
        let response = self.context.cluster_send(request).await;
        self.answer(response.map(|own| cluster::Response {
            status: own.status,
            warnings: own.warnings,
            body: own.body,
        }))
    }

    async fn discover(
        &mut self,
        api_version: String,
        kind: String,
        fresh: bool,
    ) -> Answer<Option<String>> {
        let entry = self.context.discover(&api_version, &kind, fresh).await;
        self.answer(entry)
    }

    async fn watch(
        &mut self,
        collection: String,
        name: String,
        seen: String,
        milliseconds: u32,
    ) -> Answer<cluster::Change> {
        let change = self.context.watch(&collection, &name, &seen, time(milliseconds)).await;
        self.answer(change.map(|change| match change {
            capabilities::Change::Changed(object) => cluster::Change::Changed(object),
            capabilities::Change::Gone(last) => cluster::Change::Gone(last),
            capabilities::Change::Quiet => cluster::Change::Quiet,
        }))
    }
}

fn entry(
    capabilities::Entry { name, kind, size, mode, target }: capabilities::Entry,
) -> files::Entry {
    let kind = match kind {
        capabilities::EntryKind::File => files::EntryKind::File,
        capabilities::EntryKind::Directory => files::EntryKind::Directory,
        capabilities::EntryKind::Link => files::EntryKind::Link,
    };
    files::Entry { name, kind, size, mode, target }
}

impl files::Host for Guest {
    async fn read(&mut self, path: String) -> Answer<Vec<u8>> {
        let content = self.context.read_file(path).await;
        self.answer(content)
    }

    async fn stat(&mut self, path: String) -> Answer<files::Entry> {
        let found = self.context.stat(path).await;
        self.answer(found.map(entry))
    }

    async fn entries(&mut self, directory: String) -> Answer<Vec<files::Entry>> {
        let found = self.context.entries(directory).await;
        self.answer(found.map(|all| all.into_iter().map(entry).collect()))
    }

    async fn glob(&mut self, pattern: String) -> Answer<Vec<String>> {
        let found = self.context.glob(pattern).await;
        self.answer(found)
    }

    async fn digest(&mut self, paths: Vec<String>) -> Answer<Vec<String>> {
        let digests = self.context.digest(paths).await;
        self.answer(digests)
    }

    async fn write(&mut self, path: String, content: Vec<u8>, mode: u32) -> Answer<()> {
        let written = self.context.write_file(path, content, mode).await;
        self.answer(written)
    }

    async fn remove(&mut self, path: String) -> Answer<()> {
        let removed = self.context.remove_file(path).await;
        self.answer(removed)
    }
}

impl cache::Host for Guest {
    async fn get(&mut self, key: String) -> Answer<Option<Vec<u8>>> {
        let content = self.context.cache_get(&key).await;
        self.answer(content)
    }

    async fn put(&mut self, key: String, content: Vec<u8>) -> Answer<()> {
        let kept = self.context.cache_put(&key, content).await;
        self.answer(kept)
    }
}

impl exec::Host for Guest {
    async fn spawn(&mut self, command: exec::Command) -> Answer<Resource<Process>> {
        let exec::Command { arguments, environment, directory, input } = command;
        let process =
            self.context.spawn(capabilities::Command { arguments, environment, directory, input });
        self.handle(process)
    }
}

impl exec::HostProcess for Guest {
    async fn next(&mut self, process: Resource<Process>, milliseconds: u32) -> Answer<exec::Event> {
        let event = self.table.get_mut(&process)?.next(time(milliseconds)).await;
        self.answer(event.map(|event| match event {
            ProcessEvent::Stdout(bytes) => exec::Event::Stdout(bytes),
            ProcessEvent::Stderr(bytes) => exec::Event::Stderr(bytes),
            ProcessEvent::Exited(code) => exec::Event::Exited(code),
            ProcessEvent::Quiet => exec::Event::Quiet,
        }))
    }

    async fn drop(&mut self, process: Resource<Process>) -> wasmtime::Result<()> {
        Ok(self.table.delete(process).map(drop)?)
    }
}
