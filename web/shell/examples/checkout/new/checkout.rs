//! What an order costs, in cents.
#![no_std]

#[unsafe(no_mangle)]
fn total(price: i32, quantity: i32) -> i32 {
    let goods = price * quantity;
    let delivery = 495 + goods / 50;
    goods + delivery - discount(goods, quantity)
}

/// A tenth off ten or more, up to fifty dollars.
fn discount(goods: i32, quantity: i32) -> i32 {
    if quantity < 10 {
        return 0;
    }
    let tenth = goods / 10;
    if tenth > 5000 {
        return 5000;
    }
    tenth
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}
