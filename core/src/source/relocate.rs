//! For a module that was built in a copy of its source folder.

use std::path::Path;

use crate::module::Module;

impl Module {
    /// Names each source file below `from` by the same path below `to`.
    pub fn relocate_sources(&mut self, from: &Path, to: &Path) {
        for file in self.debug_info_mut().files.values_mut() {
            if let Ok(relative) = Path::new(&file.path).strip_prefix(from) {
                file.path = to.join(relative).display().to_string();
            }
        }
    }
}
