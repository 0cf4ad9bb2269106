//! The months it takes to repay a loan.
#![no_std]

#[unsafe(no_mangle)]
fn months(loan: i32, rate: i32, pay: i32) -> i32 {
    let mut owed = loan;
    let mut months = 0;
    while owed > 0 && months < 360 {
        let yearly = owed * rate;
        let fee = (yearly + 600) / 1200;
        owed = owed + fee - pay;
        months += 1;
    }
    months
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}
