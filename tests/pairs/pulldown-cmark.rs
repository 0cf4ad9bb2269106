mod exports;

use pulldown_cmark::{Options, Parser, html};

fn drive(input: &[u8]) -> Vec<u8> {
    let mut page = String::new();
    html::push_html(&mut page, Parser::new_ext(&String::from_utf8_lossy(input), Options::all()));
    page.into()
}
