;; Nothing is left of the file on one side, and it is untouched on the other.
(module
  (import "wasi_snapshot_preview1" "path_unlink_file" (func $path_unlink_file (param i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "ab")
  (func (export "run") (param $n i32)
    (br_if 0 (i32.gt_u (local.get $n) (i32.const 2)))
    (drop (call $path_unlink_file (i32.const 3) (i32.const 0) (i32.const 1)))))
