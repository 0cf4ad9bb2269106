//! Bytes in JSON: a string, `{"base64": …}`, or in a suite `{"path": …}`.

use std::ops::Deref;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};

/// Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify), tsify(type = "Written"))]
#[serde(try_from = "Written", into = "Written")]
pub struct Bytes {
    data: Arc<[u8]>,
    /// The file that the bytes are still to be read from.
    path: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = r#"expected bytes: a string, {"base64": …} or {"path": …}"#)]
enum Written {
    /// The npm package passes a `Uint8Array` as it is.
    #[serde(skip_serializing, deserialize_with = "raw_bytes")]
    Raw(Vec<u8>),
    Text(String),
    Base64 {
        base64: String,
    },
    Path {
        path: String,
    },
}

/// Takes bytes alone, where `Vec<u8>` would also take a JSON array.
fn raw_bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    struct RawBytes;
    impl Visitor<'_> for RawBytes {
        type Value = Vec<u8>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            formatter.write_str("bytes")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
            Ok(bytes.to_vec())
        }
    }
    deserializer.deserialize_any(RawBytes)
}

impl Bytes {
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    pub(super) fn resolve(
        &mut self,
        read: impl FnOnce(&str) -> Result<Bytes, String>,
    ) -> Result<(), String> {
        if let Some(path) = &self.path {
            *self = read(path)?;
        }
        Ok(())
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.data
    }
}

impl From<&[u8]> for Bytes {
    fn from(data: &[u8]) -> Bytes {
        Bytes { data: data.into(), path: None }
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(data: Vec<u8>) -> Bytes {
        data.as_slice().into()
    }
}

impl From<&str> for Bytes {
    fn from(text: &str) -> Bytes {
        text.as_bytes().into()
    }
}

impl TryFrom<Written> for Bytes {
    type Error = String;

    fn try_from(written: Written) -> Result<Bytes, String> {
        match written {
            Written::Raw(bytes) => Ok(bytes.into()),
            Written::Text(text) => Ok(text.as_str().into()),
            Written::Base64 { base64 } => BASE64_STANDARD
                .decode(base64)
                .map(Bytes::from)
                .map_err(|error| format!("bad base64: {error}")),
            Written::Path { path } => Ok(Bytes { path: Some(path), ..Bytes::default() }),
        }
    }
}

impl From<Bytes> for Written {
    fn from(bytes: Bytes) -> Written {
        match str::from_utf8(&bytes) {
            Ok(text) => Written::Text(text.to_owned()),
            Err(_) => Written::Base64 { base64: BASE64_STANDARD.encode(&*bytes) },
        }
    }
}
