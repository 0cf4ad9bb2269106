//! The imports of a component's guest: WASI 0.2, other WIT functions, and handles to its resources.
//!
//! Some must call the guest before they return, for memory or for a destructor. Such an import gives
//! a request in place of results. The engine makes that call, and then [`World::resume`]s the import.

use ripple_core::digest_of;
use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::wasm::component::{Imported, WitFunction, import_name};
use ripple_core::wasm::module::{FuncId, Import, Module};

use super::{Guest, World, preview2};
use crate::sandbox::wit::{self, Block, Lifter, Lowerer, Value};
use crate::sandbox::{Effects, Space};

/// A request is a flag, and then the arguments of the callback. Without the flag, the import returns.
pub const REQUEST_VALUES: usize = 5;
const MOST_HANDLES: usize = 1 << 24;

/// A result that waits for the blocks of its lists.
pub struct Reply {
    value: Value,
    digest: u64,
    address: u64,
    wanted: Vec<Block>,
    given: Vec<u64>,
}

/// The guest's own resources. Handles count from 1, and the last to be freed is used again first.
#[derive(Default)]
pub struct Handles {
    representations: Vec<Option<u64>>,
    free: Vec<usize>,
}

impl World {
    pub(super) fn call_component(
        &mut self,
        import: &Import,
        imported: &Imported,
        args: &[u128],
        guest: &mut Guest<'_>,
    ) -> Result<Vec<u128>, Ending> {
        let first = args.first().map_or(0, |&bits| bits as u64);
        match imported {
            Imported::Function(function) => {
                let value = match preview2::find(import) {
                    Some(call) => call(self, guest, args)?,
                    None => self.call_wit(&import_name(import), function, args, guest)?,
                };
                self.reply(value, function, args, guest)
            }
            Imported::Drop if preview2::serves(import) => {
                self.fd_close(guest, [first]).map_err(|_| Trap::InvalidValue)?;
                Ok(Vec::new())
            }
            Imported::Drop => {
                self.log(&format!("{}({first})\n", import_name(import)), guest.effects)?;
                Ok(Vec::new())
            }
            Imported::NewHandle => Ok(vec![self.handles.add(first, guest.effects)?.into()]),
            Imported::Representation => Ok(vec![self.handles.read(first, guest.effects)?.into()]),
            Imported::Destroy(_) => Ok(vec![1, self.handles.remove(first, guest.effects)?.into()]),
        }
    }

    /// Goes on with an import whose callback has returned `result`, and gives its next request.
    pub fn resume(
        &mut self,
        module: &Module,
        function: FuncId,
        result: u64,
        guest: &mut Guest<'_>,
    ) -> Result<Vec<u128>, Ending> {
        let Some(Imported::Function(function)) = module.imported(function) else {
            return Ok(Vec::new());
        };
        // An allocator that itself asks the host for a list has put an end to the first reply.
        let mut reply = self.reply.take().ok_or(Trap::InvalidValue)?;
        guest.effects.read(Space::Reply.cell(0u32), reply.digest);
        reply.given.push(result);
        let request = self.go_on(reply, function, guest)?;
        self.charge(guest).map(|()| request)
    }

    /// The call is an output, and its result comes from the test.
    fn call_wit(
        &mut self,
        name: &str,
        function: &WitFunction,
        args: &[u128],
        guest: &mut Guest<'_>,
    ) -> Result<Value, Ending> {
        let args =
            Lifter::new(guest, args).whole(&function.params, function.has_params_in_memory())?;
        let shown = args.as_array().into_iter().flatten().map(ToString::to_string);
        self.log(&format!("{name}({})\n", Vec::from_iter(shown).join(", ")), guest.effects)?;
        let Some(ty) = &function.result else { return Ok(Value::UNIT) };
        self.given_result(name, guest.effects, |given| wit::parse(&given.to_json(), ty))
    }

    fn reply(
        &mut self,
        value: Value,
        function: &WitFunction,
        args: &[u128],
        guest: &mut Guest<'_>,
    ) -> Result<Vec<u128>, Ending> {
        let Some(ty) = &function.result else { return Ok(Vec::new()) };
        if !function.has_result_in_memory() {
            return Lowerer { guest, addresses: &[], representation: &Some }.flatten(&value, ty);
        }
        let mut wanted = Vec::new();
        wit::blocks(&value, ty, &mut wanted);
        let is_watched = guest.effects.is_on && !wanted.is_empty();
        if is_watched {
            guest.effects.write(Space::Reply.cell(0u32), || false);
        }
        let digest = if is_watched { digest_of(&value) } else { 0 };
        let address = args.last().map_or(0, |&bits| bits as u64);
        self.go_on(Reply { value, digest, address, wanted, given: Vec::new() }, function, guest)
    }

    fn go_on(
        &mut self,
        reply: Reply,
        function: &WitFunction,
        guest: &mut Guest<'_>,
    ) -> Result<Vec<u128>, Ending> {
        if let Some(&block) = reply.wanted.get(reply.given.len()) {
            self.reply = Some(reply);
            return Ok([1].into_iter().chain(block.request()).collect());
        }
        let ty = function.result.as_ref().ok_or(Trap::InvalidValue)?;
        let lowerer = Lowerer { guest, addresses: &reply.given, representation: &Some };
        lowerer.store(&reply.value, ty, reply.address).map(|()| Vec::new())
    }

    pub(crate) fn representation(&self, handle: u64) -> Option<u64> {
        self.handles.get(handle)
    }
}

impl Handles {
    fn get(&self, handle: u64) -> Option<u64> {
        *self.representations.get((handle as usize).checked_sub(1)?)?
    }

    fn read(&self, handle: u64, effects: &mut Effects) -> Result<u64, Trap> {
        let representation = self.get(handle).ok_or(Trap::InvalidValue)?;
        effects.read_pointer(Space::Handles.cell(handle), representation);
        Ok(representation)
    }

    fn add(&mut self, representation: u64, effects: &mut Effects) -> Result<u64, Limit> {
        let index = self.free.pop().unwrap_or(self.representations.len());
        if index == MOST_HANDLES {
            return Err(Limit::Memory);
        }
        self.representations.resize(self.representations.len().max(index + 1), None);
        self.representations[index] = Some(representation);
        // Which handle comes next depends on all that were made and freed before.
        effects.read(Space::Handles.cell(0u32), index as u64);
        effects.amend(Space::Handles.cell(0u32));
        effects.write(Space::Handles.cell(index as u64 + 1), || false);
        Ok(index as u64 + 1)
    }

    fn remove(&mut self, handle: u64, effects: &mut Effects) -> Result<u64, Trap> {
        let representation = self.read(handle, effects)?;
        self.representations[handle as usize - 1] = None;
        self.free.push(handle as usize - 1);
        effects.amend(Space::Handles.cell(0u32));
        Ok(representation)
    }
}
