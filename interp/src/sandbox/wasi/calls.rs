//! The list of preview 1's calls, with their signatures.

use ripple_core::wasm::component::Imported;
use ripple_core::wasm::module::{FuncId, Import, Module, Signature, Type};

use super::abi::Outcome;
use super::{Guest, World};

pub struct Call {
    /// `p` stands for a pointer, `n` for another i32, and `N` for an i64.
    params: &'static str,
    pub run: fn(&mut World, &mut Guest<'_>, &[u128]) -> Outcome,
}

macro_rules! calls {
    ($($name:ident $params:literal $(as $method:ident)?,)*) => {
        fn named(name: &str) -> Option<Call> {
            match name {
                $(stringify!($name) => Some(calls!(@call $params $($method)? $name)),)*
                _ => None,
            }
        }
    };
    (@call $params:literal $method:ident $($_name:ident)?) => {
        Call {
            params: $params,
            run: |world, guest, args| world.$method(guest, std::array::from_fn(|at| args[at] as u64)),
        }
    };
}

calls! {
    args_get "pp",
    args_sizes_get "pp",
    clock_res_get "np",
    clock_time_get "nNp",
    environ_get "pp",
    environ_sizes_get "pp",
    fd_advise "nNNn" as fd_sync,
    fd_allocate "nNN",
    fd_close "n",
    fd_datasync "n" as fd_sync,
    fd_fdstat_get "np",
    fd_fdstat_set_flags "nn",
    fd_fdstat_set_rights "nNN",
    fd_filestat_get "np",
    fd_filestat_set_size "nN",
    fd_filestat_set_times "nNNn",
    fd_pread "npnNp",
    fd_prestat_dir_name "npn",
    fd_prestat_get "np",
    fd_pwrite "npnNp",
    fd_read "npnp",
    fd_readdir "npnNp",
    fd_renumber "nn",
    fd_seek "nNnp",
    fd_sync "n",
    fd_tell "np",
    fd_write "npnp",
    path_create_directory "npn",
    path_filestat_get "nnpnp",
    path_filestat_set_times "nnpnNNn",
    path_link "nnpnnpn",
    path_open "nnpnnNNnp",
    path_readlink "npnpnp",
    path_remove_directory "npn",
    path_rename "npnnpn",
    path_symlink "pnnpn",
    path_unlink_file "npn",
    poll_oneoff "ppnp",
    proc_exit "n",
    proc_raise "n",
    random_get "pn",
    sched_yield "",
    sock_accept "nnp" as use_socket,
    sock_recv "npnnpp" as use_socket,
    sock_send "npnnp" as use_socket,
    sock_shutdown "nn" as use_socket,
}

pub fn find(import: &Import) -> Option<Call> {
    // The forerunner of preview 1, which hand-written modules still use, differs only in these.
    const RESHAPED: [&str; 4] = ["fd_seek", "fd_filestat_get", "path_filestat_get", "poll_oneoff"];
    match import.module.as_str() {
        "wasi_snapshot_preview1" => named(&import.name),
        "wasi_unstable" if !RESHAPED.contains(&import.name.as_str()) => named(&import.name),
        _ => None,
    }
}

/// Refuses a module that imports a WASI call under another signature.
pub fn check_imports(module: &Module) -> Result<(), String> {
    let imports = module.functions.iter().map_while(|(id, it)| Some((id, it.import.as_ref()?)));
    let mut calls = imports.filter_map(|(id, import)| Some((id, import, find(import)?)));
    calls.try_for_each(|(id, import, call)| call.check(import, module.signature(id)))
}

/// A bit for each parameter of an import that only says where data is.
pub fn pointer_params(module: &Module, function: FuncId) -> u32 {
    match module.imported(function) {
        Some(Imported::Function(function)) => return function.pointers,
        Some(Imported::NewHandle) => return 1,
        _ => {}
    }
    let params =
        module.functions[function].import.as_ref().and_then(find).map_or("", |it| it.params);
    params.match_indices('p').map(|(index, _)| 1 << index).sum()
}

impl Call {
    pub fn check(&self, import: &Import, signature: &Signature) -> Result<(), String> {
        let params = self.params.chars().map(|it| if it == 'N' { Type::I64 } else { Type::I32 });
        let results: &[Type] = if import.name == "proc_exit" { &[] } else { &[Type::I32] };
        if signature.params.iter().copied().eq(params.clone()) && signature.results == results {
            return Ok(());
        }
        let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(" ");
        Err(format!(
            "it imports `{import}` as [{}] -> [{}], and WASI has it as [{}] -> [{}]",
            list(&signature.params),
            list(&signature.results),
            list(&params.collect::<Vec<_>>()),
            list(results),
        ))
    }
}
