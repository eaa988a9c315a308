use serde_json::{Value as Json, json};

/// One file of a chart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    /// Its path from the chart's directory, with `/` between the parts.
    pub name: String,
    /// Its content.
    pub data: Vec<u8>,
}

impl File {
    /// A file with this path and content.
    pub fn new(name: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), data: data.into() }
    }

    /// Converts UTF-16 that has a byte-order mark. Any other bytes stay as they are.
    pub(crate) fn into_utf8(mut self) -> Result<Self, String> {
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = self.data[..] {
            let text = isoform_yaml::decode(&self.data).map_err(|error| error.to_string())?;
            self.data = text.into_owned().into();
        }
        Ok(self)
    }

    pub(crate) fn yaml(&self) -> Result<Json, String> {
        let text = isoform_yaml::decode(&self.data).map_err(|error| error.to_string())?;
        let mut read = isoform_yaml::parse(&text);
        // Helm 3 would take an empty document at the top for the whole file.
        if read == Ok(Json::Null) {
            let all = isoform_yaml::parse_stream(&text).unwrap_or_default();
            read = Ok(all.into_iter().map(|it| it.value).find(Json::is_object).unwrap_or_default());
        }
        let explain = |error: isoform_yaml::Error| {
            format!("{error}; {}", isoform_yaml::remedy(&text, error.line, &error.message))
        };
        match read.map_err(explain)? {
            Json::Null => Ok(json!({})),
            map @ Json::Object(_) => Ok(map),
            _ => Err("expected a map".into()),
        }
    }
}
