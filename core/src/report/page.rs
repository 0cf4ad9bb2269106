//! What the viewer shows. An HTML report holds one, and the browser shell can open it again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CheckReport, RippleReport};
use crate::matching::Diff;
use crate::{Both, Side};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub format_version: u32,
    /// The names of the two modules.
    pub builds: Both<String>,
    pub check: CheckReport,
    /// Of some tests, and first of all each change's witness.
    pub ripples: Vec<RippleReport>,
    /// Source text, by the path that the build knows it under.
    pub sources: Both<BTreeMap<String, String>>,
}

impl Diff {
    /// The paths of the source files that hold one build's sites.
    pub fn own_files(&self, side: Side) -> Vec<&str> {
        let module = &self.modules[side];
        let files = module.debug_info().files.iter();
        let own =
            files.filter(|&(id, _)| module.text.is_some() || self.own_code[side].has_file(id));
        own.map(|(_, file)| file.path.as_str()).collect()
    }
}
