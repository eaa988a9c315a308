//! A remote store in memory. With the test's clock paused, its delays cost no time.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use crate::store::{Driver, Failure, Folder, LOG_AREA};

/// So small that an entry takes several objects.
pub(super) const SMALL_PARTS: usize = 400;
pub(super) const LARGE_PARTS: usize = 1 << 20;

/// What the network does with one request.
#[derive(Clone, Copy, Debug)]
pub(super) enum Delivery {
    /// It takes effect after the first delay, and is answered after the second.
    Takes(Duration, Duration),
    /// It takes effect, but the answer is lost.
    Unanswered,
    /// It never arrives.
    Lost,
}

pub(super) const PROMPT: Delivery = Delivery::Takes(Duration::ZERO, Duration::ZERO);

type Network = Box<dyn FnMut(usize) -> Delivery + Send>;

/// One machine's connection to the store.
pub(super) struct Client {
    pub objects: Arc<Mutex<BTreeMap<String, Bytes>>>,
    pub requests: AtomicUsize,
    pub bytes_written: AtomicUsize,
    part_size: usize,
    deliveries: Mutex<Network>,
}

impl Client {
    pub(super) fn new() -> Arc<Self> {
        Self::with_part_size(SMALL_PARTS)
    }

    pub(super) fn with_part_size(part_size: usize) -> Arc<Self> {
        Self::connect(Arc::default(), part_size)
    }

    /// Another connection to the same store.
    pub(super) fn another(&self) -> Arc<Self> {
        Self::connect(self.objects.clone(), self.part_size)
    }

    fn connect(objects: Arc<Mutex<BTreeMap<String, Bytes>>>, part_size: usize) -> Arc<Self> {
        let deliveries: Mutex<Network> = Mutex::new(Box::new(|_| PROMPT));
        Arc::new(Self {
            objects,
            requests: 0.into(),
            bytes_written: 0.into(),
            part_size,
            deliveries,
        })
    }

    /// Decides the delivery of each request by its number.
    pub(super) fn behave(&self, deliveries: impl FnMut(usize) -> Delivery + Send + 'static) {
        *self.deliveries.lock().unwrap() = Box::new(deliveries);
    }

    /// The keys of the stack `dev`.
    pub(super) fn keys(&self) -> Vec<String> {
        let objects = self.objects.lock().unwrap();
        objects.keys().filter_map(|key| Some(key.strip_prefix("shop/dev/")?.into())).collect()
    }

    /// The request goes on even if its sender stops waiting, as one on a network does.
    async fn request<T: Send + 'static>(
        &self,
        effect: impl FnOnce(&mut BTreeMap<String, Bytes>) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let delivery = self.deliveries.lock().unwrap()(self.requests.fetch_add(1, SeqCst));
        let objects = self.objects.clone();
        let apply = move || effect(&mut objects.lock().unwrap());
        match delivery {
            Delivery::Takes(there, back) => {
                let sent = tokio::spawn(async move {
                    tokio::time::sleep(there).await;
                    apply()
                });
                let reply = sent.await.unwrap();
                tokio::time::sleep(back).await;
                return Ok(reply);
            }
            Delivery::Unanswered => drop(apply()),
            Delivery::Lost => {}
        }
        Err(Failure::transient("connection reset"))
    }
}

#[async_trait]
impl Driver for Client {
    async fn get(&self, folder: &Folder, key: &str) -> Result<Option<Bytes>, Failure> {
        let key = self.describe(folder, key);
        self.request(move |objects| objects.get(&key).cloned()).await
    }

    async fn list(&self, folder: &Folder, area: Option<&str>) -> Result<Vec<String>, Failure> {
        let (base, area) = (self.describe(folder, ""), area.unwrap_or_default().to_owned());
        self.request(move |objects| {
            let keys = objects.keys().filter_map(|key| key.strip_prefix(&base));
            let is_listed = |key: &&str| match area.as_str() {
                "" => !key.starts_with(LOG_AREA),
                area => key.starts_with(area),
            };
            keys.filter(is_listed).map(String::from).collect()
        })
        .await
    }

    async fn create(&self, folder: &Folder, key: &str, bytes: Bytes) -> Result<bool, Failure> {
        // Only a fixture's snapshot was not split for this store.
        let is_fixture = bytes.starts_with(b"isoform-snapshot 1");
        assert!(bytes.len() <= self.part_size || !key.starts_with("snapshot") || is_fixture);
        self.bytes_written.fetch_add(bytes.len(), SeqCst);
        let key = self.describe(folder, key);
        self.request(move |objects| {
            !objects.contains_key(&key) && objects.insert(key, bytes).is_none()
        })
        .await
    }

    /// One request a key, last first, so that a crash can leave some of them.
    async fn delete(&self, folder: &Folder, keys: &[String]) -> Result<(), Failure> {
        let delete = |key: &String| {
            let key = self.describe(folder, key);
            self.request(move |objects| drop(objects.remove(&key)))
        };
        let results = futures::future::join_all(keys.iter().rev().map(delete)).await;
        results.into_iter().collect()
    }

    fn describe(&self, folder: &Folder, key: &str) -> String {
        format!("{}/{}/{key}", folder.project, folder.stack)
    }

    fn part_size(&self) -> usize {
        self.part_size
    }
}
