;; Edit either side: the results follow.
(module
  (func (export "heater")
    (param $room i32) (param $goal i32)
    (result i32)
    (local $gap i32) (local $power i32)

    (local.set $gap (i32.sub
      (local.get $goal)
      (local.get $room)))
    (if (i32.gt_s
        (local.get $gap) (i32.const 2))
      (then (local.set $power
        (i32.mul (i32.const 15)
          (local.get $gap)))))

    ;; Full power is 100.
    (if (i32.gt_s
        (local.get $power) (i32.const 100))
      (then (local.set $power
        (i32.const 100))))
    (local.get $power)))
