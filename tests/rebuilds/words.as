// Scores the words of a text, in AssemblyScript.
function score(word: string): i32 {
  let total = 0;
  for (let index = 0; index < word.length; index++) {
    total += "aeiou".includes(word.charAt(index)) ? 3 : 1;
  }
  return total;
}

export function bonus(length: i32): i32 {
  assert(length >= 0);
  return length > 6 ? 50 : 0;
}

export function run(count: i32): i32 {
  const words = "several words of text ".repeat(count).split(" ");
  let best = 0;
  for (let index = 0; index < words.length; index++) {
    best = max(best, score(words[index]) + bonus(words[index].length));
  }
  return ("best " + best.toString()).length + best;
}
