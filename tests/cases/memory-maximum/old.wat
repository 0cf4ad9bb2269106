;; The sizes stay equal until one side may grow no further.
(module
  (memory 1 2)
  (func $grow (export "grow") (result i32) (memory.grow (i32.const 1))))
