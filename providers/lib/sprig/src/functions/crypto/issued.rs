//! Reading certificates.

use isoform_template::Result;

use super::der::{self, OCTETS, OID, SEQUENCE, tagged};

pub const SUBJECT_KEY_ID: u8 = 14;

/// The parts of a certificate, in DER.
pub struct Certificate {
    pub issuer: Vec<u8>,
    validity: Vec<u8>,
    pub subject: Vec<u8>,
    pub public_key: Vec<u8>,
    extensions: Vec<u8>,
}

impl Certificate {
    pub fn parse(pem: &str) -> Result<Self> {
        Self::read(pem).ok_or_else(|| "unable to decode certificate".into())
    }

    fn read(pem: &str) -> Option<Self> {
        let (_, bytes) = der::from_pem(pem)?;
        let fields = der::split(der::open(&bytes)?.first()?.1)?;
        // The first is the algorithm.
        let mut sequences = fields.iter().filter(|(tag, _)| *tag == SEQUENCE).skip(1);
        let mut next = || Some(tagged(SEQUENCE, sequences.next()?.1));
        let extensions = fields.iter().find(|(tag, _)| *tag == 0xa3);
        Some(Self {
            issuer: next()?,
            validity: next()?,
            subject: next()?,
            public_key: next()?,
            extensions: extensions.map(|(_, list)| list.to_vec()).unwrap_or_default(),
        })
    }

    /// The value of the extension 2.5.29.`id`.
    pub fn extension(&self, id: u8) -> Option<&[u8]> {
        der::open(&self.extensions)?.into_iter().find_map(|(_, extension)| {
            match der::split(extension)?[..] {
                [(OID, &[0x55, 0x1d, own]), .., (OCTETS, value)] if own == id => Some(value),
                _ => None,
            }
        })
    }

    pub fn key_id(&self) -> Option<&[u8]> {
        Some(der::split(self.extension(SUBJECT_KEY_ID)?)?.first()?.1)
    }

    /// When it is valid, in Unix seconds.
    pub fn period(&self) -> Option<std::ops::Range<i64>> {
        let [start, end] = der::open(&self.validity)?[..] else { return None };
        Some(seconds(start.1)?..seconds(end.1)?)
    }
}

/// Reads `YYMMDDhhmmssZ`, which is for 1950 to 2049, or the same with the century.
fn seconds(time: &[u8]) -> Option<i64> {
    let text = std::str::from_utf8(time).ok()?;
    let century = match text.len() {
        13 if text < "50" => "20",
        13 => "19",
        _ => "",
    };
    crate::functions::time::parse_unix(&format!("{century}{text}"), "20060102150405Z")
}
