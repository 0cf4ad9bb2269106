//! A test's call to a component, whose arguments and result are WIT values.

use ripple_core::suite::outputs::{CallResult, Ending};
use ripple_core::suite::{Argument, Call};
use ripple_core::wasm::component::{
    Component, Imported, Kind, POST_RETURN, WitFunction, import_name,
};
use ripple_core::wasm::module::{FuncId, Module};

use super::Stage;
use crate::sandbox::wit::{self, Block, Lifter, Lowerer, Value};
use crate::sandbox::{Guest, World};

#[derive(Clone, Copy)]
pub struct WitCall<'a> {
    call: &'a Call,
    /// The guest's own name for the function.
    pub export: &'a str,
    pub function: &'a WitFunction,
}

impl<'a> WitCall<'a> {
    pub(super) fn stages(component: &'a Component, call: &'a Call) -> Vec<Stage<'a>> {
        let Ok((export, function)) = component.export(&call.export) else {
            return vec![Stage::Missing(&call.export)];
        };
        let (call, params) = (WitCall { call, export, function }, &function.params);
        let mut blocks = Vec::new();
        if function.has_params_in_memory() {
            blocks.push(Block { align: params.align, size: params.size.into() });
        }
        // Arguments that do not fit are reported when they are to be lowered.
        call.arguments().iter().for_each(|arguments| wit::blocks(arguments, params, &mut blocks));
        let rest = [Stage::Lower(call), Stage::CallWit(call), Stage::PostReturn(call)];
        blocks.into_iter().map(Stage::Allocate).chain(rest).collect()
    }

    pub fn arguments(self) -> Result<Value, String> {
        let Call { export: name, args, returns } = self.call;
        let Kind::Tuple(params) = &self.function.params.kind else { return Ok(Value::UNIT) };
        if args.len() != params.len() {
            let (takes, gives) = (params.len(), args.len());
            return Err(format!("`{name}` takes {takes} arguments, and the call gives {gives}"));
        } else if returns.is_some() {
            return Err(format!("`{name}` has a WIT type, so the call needs no `returns`"));
        }
        let values =
            args.iter().zip(params).map(|(arg, param)| wit::parse(&arg.to_json(), &param.ty));
        let values = values.collect::<Result<_, _>>();
        values.map(Value::Items).map_err(|cause| format!("in the call to `{name}`, {cause}"))
    }

    /// Writes the arguments into the blocks at `addresses`, and gives the core arguments.
    pub fn lower(
        self,
        addresses: &[u64],
        guest: &mut Guest<'_>,
        world: &World,
    ) -> Result<Vec<u128>, Ending> {
        let arguments = self.arguments().map_err(|cause| Ending::Stuck { cause })?;
        let (params, representation) = (&self.function.params, &|it| world.representation(it));
        match addresses.split_first().filter(|_| self.function.has_params_in_memory()) {
            Some((&first, addresses)) => {
                Lowerer { guest, addresses, representation }.store(&arguments, params, first)?;
                Ok(vec![first.into()])
            }
            None => Lowerer { guest, addresses, representation }.flatten(&arguments, params),
        }
    }

    pub fn lift(self, results: &[u128], guest: &mut Guest<'_>) -> Result<CallResult, Ending> {
        let Some(ty) = &self.function.result else { return Ok(CallResult::Numbers(Vec::new())) };
        let value = Lifter::new(guest, results).whole(ty, self.function.has_result_in_memory())?;
        Ok(CallResult::Value { value })
    }

    /// The export that frees the result, if there is one.
    pub fn post_return(self, module: &Module) -> Option<(&str, FuncId)> {
        let (name, _) = module.exports.get_key_value(&format!("{POST_RETURN}{}", self.export))?;
        Some((name, module.exported_function(name)?))
    }
}

/// Says why the results that a test gives an import do not fit its WIT type.
pub fn check_import_values(module: &Module, name: &str, values: &[Argument]) -> Result<(), String> {
    let Some(component) = &module.component else { return Ok(()) };
    for import in module.imports().filter(|import| import_name(import) == name) {
        if let Some(Imported::Function(WitFunction { result: Some(ty), .. })) =
            component.import(import)
        {
            let mut parsed = values.iter().map(|value| wit::parse(&value.to_json(), ty));
            parsed
                .try_for_each(|it| it.map(drop))
                .map_err(|cause| format!("for the import `{name}`, {cause}"))?;
        }
    }
    Ok(())
}
