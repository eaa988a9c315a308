//! Loads Helm charts and renders them as Helm 3.19 does, without any I/O.
//!
//! ```
//! use isoform_chart::{Capabilities, Chance, Chart, File, Memo, Release};
//!
//! let chart = Chart::from_directory(vec![
//!     File::new("Chart.yaml", "{name: web, version: 1.0.0}"),
//!     File::new("templates/a.yaml", "kind: {{ .Values.kind }}"),
//! ])?;
//! let release = Release { name: "web", namespace: "default", revision: 1, is_upgrade: false };
//! let values = serde_json::json!({"kind": "Pod"});
//! // A real caller draws the seed at random, and passes the memo of the last render.
//! let mut chance = Chance::new([0; 32], 0, Memo::default());
//! let capabilities = Capabilities::offline("1.34.3")?;
//! let rendered = chart.render(&release, &values, &capabilities, &mut chance, None)?;
//! assert_eq!(rendered.manifest(), "---\n# Source: web/templates/a.yaml\nkind: Pod\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod capabilities;
mod chart;
mod document;
mod earlier;
mod error;
mod file;
mod ignore;
mod json;
mod manifests;
mod metadata;
mod order;
mod render;
mod schema;
mod values;

pub use capabilities::Capabilities;
pub use chart::Chart;
pub use document::parse_document;
pub use earlier::Earlier;
pub use error::Error;
pub use file::File;
pub use ignore::Ignore;
pub use isoform_sprig::{Chance, Cluster, Memo};
pub use manifests::{Hook, Manifest, Rendered};
pub use metadata::Dependency;
pub use order::install_order;
pub use render::Release;
pub use values::Values;
