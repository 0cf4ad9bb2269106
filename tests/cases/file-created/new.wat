;; An empty file has no byte to carry the infection.
(module
  (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "ab")
  (func (export "run") (param $n i32)
    (br_if 0 (i32.gt_u (local.get $n) (i32.const 2)))
    (drop (call $path_open (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 1)
      (i32.const 1) (i64.const 66) (i64.const 0) (i32.const 0) (i32.const 8)))))
