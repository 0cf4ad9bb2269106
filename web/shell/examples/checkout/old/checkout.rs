//! What an order costs, in cents.
#![no_std]

#[unsafe(no_mangle)]
fn total(price: i32, quantity: i32) -> i32 {
    let goods = price * quantity;
    let delivery = 495 + goods / 50;
    goods + delivery
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}
