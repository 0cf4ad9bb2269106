;; Only the file's size is infected.
(module
  (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_filestat_set_size" (func $fd_filestat_set_size (param i32 i64) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "ab")
  (func (export "run") (param $n i64)
    (drop (call $path_open (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 1)
      (i32.const 1) (i64.const 66) (i64.const 0) (i32.const 0) (i32.const 8)))
    (drop (call $fd_filestat_set_size (i32.load (i32.const 8)) (i64.mul (local.get $n) (i64.const 2))))))
