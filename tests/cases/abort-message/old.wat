;; AssemblyScript's abort compares the text that it is pointed to.
(module
  (import "env" "abort" (func $abort (param i32 i32 i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 12) "\04\00\00\00n\00a\00")
  (func (export "run") (param $n i32)
    (if (local.get $n) (then (call $abort (i32.const 16) (i32.const 0) (i32.const 7) (i32.const 3))))))
