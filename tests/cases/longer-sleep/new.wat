;; The infection goes through the clock.
(module
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock_time_get (param i32 i64 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "run") (param $n i64) (result i64)
    (i64.store (i32.const 24) (i64.mul (local.get $n) (i64.const 2000)))
    (drop (call $poll_oneoff (i32.const 0) (i32.const 48) (i32.const 1) (i32.const 80)))
    (drop (call $clock_time_get (i32.const 1) (i64.const 0) (i32.const 88)))
    (i64.load (i32.const 88))))
