//! The analyzer of the npm package: `core` and `interp` behind wasm-bindgen.
//!
//! These are bare handles. The package's own interface is the TypeScript in `js/`.

mod augmentation;
mod clock;
mod gate;
mod imports;
mod job;
mod mutants;
mod request;
mod selection;
mod values;

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use md5::{Digest, Md5};
use ripple_core::diff::{Diff, DiffOptions};
use ripple_core::report::DiffReport;
use ripple_core::wasm::module::Module;
use ripple_core::wasm::source::{embed_debug_file, embed_glue};
use ripple_core::{Both, Side};
use ripple_interp::engine::Interpreter;
use ripple_interp::jobs::{self, Subject};
use wasm_bindgen::prelude::*;

use self::gate::Policy;
use self::job::{Job, json};
use self::mutants::{Mutable, Sources};
use self::request::Request;
use self::values::options;

/// One module, once the job of `load` has ended.
#[wasm_bindgen]
#[derive(Default)]
pub struct Build(Rc<OnceCell<Arc<Module>>>);

#[wasm_bindgen]
impl Build {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Build {
        Build::default()
    }

    /// `lines` are the assembler's. `debug` is a source map or a DWARF file that lies beside the module,
    /// and `glue` is the script that Dart wrote for it.
    pub fn load(
        &self,
        name: String,
        mut bytes: Vec<u8>,
        lines: Option<String>,
        debug: Option<Vec<u8>>,
        glue: Option<Vec<u8>>,
    ) -> Job {
        let loaded = self.0.clone();
        Job::new(async move |_| {
            if let Some(file) = debug.filter(|_| lines.is_none()) {
                let folder = name.rsplit_once(['/', '\\']).map_or("", |(folder, _)| folder);
                embed_debug_file(&mut bytes, &file, folder).map_err(|cause| {
                    JsError::new(&format!("`debug` cannot be the debug file of {name}: {cause}"))
                })?;
            }
            glue.inspect(|script| embed_glue(&mut bytes, script));
            let text = lines.as_deref().map(serde_json::from_str).transpose()?;
            _ = loaded.set(Arc::new(Module::with_pauses(&name, bytes, text).await?));
            json(&())
        })
    }

    pub fn run(&self, request: Request) -> Job {
        let module = self.module();
        Job::new(async move |workers| {
            let (suite, limits) = request.open(Subject::One(&module)).await?;
            json(&jobs::run(&module, &suite, limits, workers).await?)
        })
    }

    /// A second handle, for a call that takes its handles over.
    pub fn share(&self) -> Build {
        Build(self.0.clone())
    }

    fn module(&self) -> Arc<Module> {
        self.0.get().expect("JavaScript waits for the load").clone()
    }
}

/// Two builds, once the job of `compare` has ended.
#[wasm_bindgen]
#[derive(Default)]
pub struct Builds(Rc<OnceCell<Arc<Diff>>>);

#[wasm_bindgen]
impl Builds {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Builds {
        Builds::default()
    }

    pub fn compare(&self, old: &Build, new: &Build) -> Job {
        let (compared, modules) = (self.0.clone(), Both { old, new }.map(Build::module));
        Job::new(async move |_| {
            _ = compared.set(compare(modules).await);
            json(&())
        })
    }

    pub fn report(&self) -> Result<String, JsError> {
        json(&DiffReport::from(&*self.diff()))
    }

    /// The paths of each build's own source files.
    pub fn files(&self) -> Result<String, JsError> {
        let diff = self.diff();
        json(&Both::from_fn(|side| diff.own_files(side)))
    }

    /// Whether a build was compiled from this text, if it records a digest of the file.
    #[wasm_bindgen(js_name = wasCompiledFrom)]
    pub fn was_compiled_from(
        &self,
        side: JsValue,
        path: &str,
        text: &[u8],
    ) -> Result<Option<bool>, JsError> {
        let module = &self.diff().modules[options::<Side>(side)?];
        let file = module.debug_info().files.values().find(|file| file.path == path);
        Ok(file.and_then(|file| file.md5).map(|digest| Md5::digest(text)[..] == digest))
    }

    /// With `sources`, which may be empty, the edited lines are mutated too.
    pub fn check(
        &self,
        request: Request,
        sources: JsValue,
        policy: JsValue,
    ) -> Result<Job, JsError> {
        let (diff, policy) = (self.diff(), Policy::read(policy)?);
        let sources: Option<Sources> = options(sources)?;
        Ok(Job::new(async move |workers| {
            let (suite, limits) = request.open(Subject::Pair(&diff)).await?;
            let mut report = jobs::check(&diff, &suite, &policy.accept, limits, workers).await?;
            if let Some(sources) = sources {
                let edited = report.edited();
                let mutable = Mutable::new(diff.modules.new.clone(), suite, sources, limits);
                mutable.run(&mut report, Some(&edited), workers).await?;
                report.credit_added_code(&diff.added_changes());
            }
            json(&policy.apply(report))
        }))
    }

    pub fn explain(&self, request: Request, test: String, change: Option<String>) -> Job {
        let diff = self.diff();
        Job::new(async move |_| {
            let (suite, limits) = request.open(Subject::Pair(&diff)).await?;
            json(&jobs::explain(&diff, &suite, &test, change.as_deref(), limits).await?)
        })
    }

    pub fn ripple(&self, request: Request, name: String) -> Job {
        let diff = self.diff();
        Job::new(async move |_| {
            let (suite, limits) = request.open_one(Subject::Pair(&diff), &name).await?;
            jobs::check_suite(&suite, &[&diff.modules.old, &diff.modules.new])?;
            json(&jobs::ripple(&diff, &suite.tests[0], limits, &Interpreter).await)
        })
    }

    fn diff(&self) -> Arc<Diff> {
        self.0.get().expect("JavaScript waits for the comparison").clone()
    }
}

async fn compare(modules: Both<Arc<Module>>) -> Arc<Diff> {
    Arc::new(Diff::with_pauses(modules, &DiffOptions::default()).await)
}
