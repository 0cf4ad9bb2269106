;; A constant that is assigned to a named local is state, and not an operand of the local's users.
(module
  (func $f (export "f") (param $x i32) (result i32) (local $bound i32)
    (local.set $bound (i32.const 11))
    (i32.gt_s (local.get $x) (local.get $bound))))
