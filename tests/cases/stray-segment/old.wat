;; An empty segment changes no byte, and still traps if it starts past the end.
(module
  (memory 1)
  (data (i32.const 65536) "")
  (func $one (export "one") (result i32) (i32.const 1)))
