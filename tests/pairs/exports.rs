//! What every driver exports: an allocator, and `run`, which passes bytes to its `drive`.

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut u8 {
    Vec::with_capacity(size.max(1)).leak().as_mut_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn run(input: *const u8, length: usize) -> *const [usize; 2] {
    let output = crate::drive(unsafe { std::slice::from_raw_parts(input, length) }).leak();
    Box::leak(Box::new([output.as_ptr() as usize, output.len()]))
}
