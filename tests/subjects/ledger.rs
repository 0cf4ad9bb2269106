//! Keeps the accounts of a small shop. Each line of standard input is a command.

use std::io::{self, BufRead};

const FREE_TRANSFERS: u32 = 2;
const RATES: [i64; 4] = [0, 15, 25, 40];

#[derive(Clone, Copy, PartialEq)]
enum Tier {
    Basic,
    Silver,
    Gold,
}

struct Account {
    name: String,
    balance: i64,
    transfers: u32,
    history: Vec<i64>,
}

#[derive(Default)]
struct Ledger {
    accounts: Vec<Account>,
    fees: i64,
    day: u32,
}

fn tier(account: &Account) -> Tier {
    let mut score = account.balance / 100;
    score += account.history.len() as i64 * 2;
    if score > 14 {
        return Tier::Gold;
    }
    if score >= 7 { Tier::Silver } else { Tier::Basic }
}

fn fee(account: &Account, amount: i64) -> i64 {
    if account.transfers < FREE_TRANSFERS {
        return 0;
    }
    let mut due = amount * 3 / 100;
    if tier(account) == Tier::Gold {
        due -= due / 2;
    }
    due += 1;
    return due.min(20);
}

fn interest(balance: i64, days: u32) -> i64 {
    let band = (balance / 300).clamp(0, 3) as usize;
    let mut earned = 0;
    let mut day = 0;
    while day < days {
        earned += (balance + earned) * RATES[band] / 1000;
        day += 1;
    }
    return earned;
}

fn checksum(text: &str) -> u32 {
    let mut sum = 7;
    for byte in text.bytes() {
        sum = (sum * 31 + u32::from(byte)) % 1009;
    }
    return sum;
}

fn median(values: &[i64]) -> Option<i64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    let middle = sorted.len() / 2;
    let upper = *sorted.get(middle)?;
    if sorted.len() % 2 == 1 {
        return Some(upper);
    }
    Some((sorted[middle - 1] + upper) / 2)
}

impl Ledger {
    fn find(&mut self, name: &str) -> usize {
        if let Some(index) = self.accounts.iter().position(|it| it.name == name) {
            return index;
        }
        let name = name.to_owned();
        self.accounts.push(Account { name, balance: 50, transfers: 0, history: Vec::new() });
        return self.accounts.len() - 1;
    }

    fn deposit(&mut self, name: &str, amount: i64) -> Result<i64, String> {
        if amount <= 0 || amount > 900 {
            return Err(format!("cannot deposit {amount}"));
        }
        let index = self.find(name);
        let account = &mut self.accounts[index];
        account.balance += amount;
        account.history.push(amount);
        Ok(account.balance)
    }

    fn transfer(&mut self, from: &str, to: &str, amount: i64) -> Result<i64, String> {
        let (from, to) = (self.find(from), self.find(to));
        let due = fee(&self.accounts[from], amount);
        let total = amount + due;
        let payer = &mut self.accounts[from];
        if payer.balance < total {
            return Err(format!("{} is short by {}", payer.name, total - payer.balance));
        }
        payer.balance -= total;
        payer.transfers += 1;
        payer.history.push(-amount);
        self.accounts[to].balance += amount;
        self.fees += due;
        Ok(due)
    }

    fn wait(&mut self, days: u32) -> Result<i64, String> {
        let mut paid = 0;
        for account in &mut self.accounts {
            let earned = interest(account.balance, days);
            account.balance += earned;
            paid += earned;
            if days > 5 {
                account.transfers = 0;
            }
        }
        self.day += days;
        Ok(paid)
    }

    fn statement(&self) {
        println!("day {} with fees of {}", self.day, self.fees);
        for account in &self.accounts {
            let label = match tier(account) {
                Tier::Basic => "basic",
                Tier::Silver => "silver",
                Tier::Gold => "gold",
            };
            let usual = median(&account.history).unwrap_or(0);
            let number = checksum(&account.name);
            println!("account {number} is {label}: {} and usually {usual}", account.balance);
        }
    }
}

fn main() {
    let mut ledger = Ledger::default();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let words: Vec<&str> = line.split(' ').collect();
        let number = words.last().and_then(|word| word.parse().ok()).unwrap_or(0);
        let result = match words[..] {
            ["deposit", name, _] => ledger.deposit(name, number),
            ["transfer", from, to, _] => ledger.transfer(from, to, number),
            ["wait", _] => ledger.wait(number as u32),
            _ => Err("no such command".to_owned()),
        };
        if let Err(cause) = result {
            println!("refused: {cause}");
        }
    }
    ledger.statement();
}
