;; An access that no longer fits shows the size of its memory or table, though it never asks for that.
(module
  (memory 1)
  (memory $second 1)
  (table $slots 1 funcref)
  (func $load (export "load") (drop (i32.load $second (i32.const 65536))))
  (func $store (export "store") (i32.store $second (i32.const 65536) (i32.const 7)))
  (func $fill (export "fill") (memory.fill $second (i32.const 1) (i32.const 7) (i32.const 65536)))
  (func $copy (export "copy") (memory.copy 0 $second (i32.const 0) (i32.const 65536) (i32.const 4)))
  (func $get (export "get") (drop (table.get $slots (i32.const 1))))
  (func $set (export "set") (table.set $slots (i32.const 1) (ref.null func))))
