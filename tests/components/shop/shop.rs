//! A component whose exports and imports have every kind of WIT type.

use std::cell::RefCell;

use example::shop::prices;
use exports::example::shop::till::{self, Day, Extras, Line, Payment};

wit_bindgen::generate!({ path: "shop.wit" });

struct Shop;
export!(Shop);

impl Guest for Shop {
    fn greet(name: String) -> String {
        println!("greeting");
        format!("hello {name}, we sell {}", prices::names().join(" and "))
    }
}

impl till::Guest for Shop {
    type Basket = Basket;

    fn total(lines: Vec<Line>, day: Day) -> Result<u32, String> {
        let mut total = 0;
        for line in lines {
            total += prices::price(&line.item).ok_or(line.item)? * u32::from(line.count);
        }
        Ok(if day == Day::Sunday { total * 2 } else { total })
    }

    fn echo(
        payment: Payment,
        extras: Extras,
        maybe: Option<Option<i8>>,
        data: Vec<u8>,
    ) -> (Payment, Extras, Option<Option<i8>>, Vec<u8>) {
        (payment, extras, maybe, data)
    }

    fn wide(a: Line, b: Line, c: Line, d: Line, e: Line) -> Vec<Vec<String>> {
        [a, b, c, d, e].map(|line| vec![line.item, line.weight.to_string()]).into()
    }
}

struct Basket(String, RefCell<u32>);

impl till::GuestBasket for Basket {
    fn new(owner: String) -> Basket {
        Basket(owner, RefCell::new(0))
    }

    fn add(&self, line: Line) -> u32 {
        *self.1.borrow_mut() += u32::from(line.count);
        *self.1.borrow()
    }

    fn close(basket: till::Basket) -> String {
        let Basket(owner, count) = basket.get();
        format!("{owner}: {}", count.borrow())
    }
}

impl Drop for Basket {
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}
