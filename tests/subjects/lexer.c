// Splits a small C-like language into tokens, and checks that its brackets balance.
// Usage: lexer [-v] < SOURCE. With -v it prints each token's value and line as well as its kind.
#include <stdio.h>
#include <string.h>

enum { LONGEST_SOURCE = 4096, LONGEST_NAME = 12, DEEPEST = 6, BUCKETS = 32 };
enum kind { END, NAME, KEYWORD, INTEGER, REAL, STRING, OPERATOR, BRACKET, ERROR };

struct token {
  enum kind kind;
  unsigned value;
  int line;
};

static const char *const kind_names[] = {"end",    "name",     "keyword", "integer", "real",
                                         "string", "operator", "bracket", "error"};
static const char *const keywords[] = {"if", "else", "while", "return", "let", "fn", "break"};
static const char pairs[] = "==!=<=>=&&||->++<<";

static unsigned char source[LONGEST_SOURCE + 2];
static int length;
static int position;
static int line = 1;
static char open_brackets[DEEPEST];
static int depth;
static unsigned char seen_names[BUCKETS];
static int errors;

static int peek(int ahead) {
  return position + ahead < length ? source[position + ahead] : -1;
}

static int advance(void) {
  int c = peek(0);
  if (c < 0)
    return c;
  position++;
  if (c == '\n')
    line++;
  return c;
}

static int is_digit(int c) {
  return c >= '0' && c <= '9';
}

static int is_letter(int c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static int digit_value(int c) {
  if (is_digit(c))
    return c - '0';
  if (c >= 'a' && c <= 'f')
    return c - 'a' + 10;
  if (c >= 'A' && c <= 'F')
    return c - 'A' + 10;
  return 99;
}

static struct token make(enum kind kind, unsigned value) {
  struct token token = {kind, value, line};
  return token;
}

static int skip_block_comment(void) {
  int nesting = 1;
  position += 2;
  while (nesting > 0) {
    int c = advance();
    if (c < 0)
      return 0;
    if (c == '*' && peek(0) == '/') {
      advance();
      nesting--;
    } else if (c == '/' && peek(0) == '*') {
      advance();
      nesting++;
    }
  }
  return 1;
}

static int skip_blanks(void) {
  for (;;) {
    int c = peek(0);
    if (c == ' ' || c == '\t' || c == '\n' || c == '\r') {
      advance();
    } else if (c == '#') {
      while (peek(0) >= 0 && peek(0) != '\n')
        advance();
    } else if (c == '/' && peek(1) == '*') {
      if (!skip_block_comment())
        return 0;
    } else {
      return 1;
    }
  }
}

static struct token word(void) {
  int start = position;
  unsigned hash = 0;
  while (is_letter(peek(0)) || is_digit(peek(0)))
    hash = hash * 31 + advance();
  size_t size = position - start;
  for (unsigned index = 0; index < sizeof keywords / sizeof *keywords; index++)
    if (strlen(keywords[index]) == size && memcmp(keywords[index], source + start, size) == 0)
      return make(KEYWORD, index);
  if (size > LONGEST_NAME)
    return make(ERROR, 1);
  seen_names[hash % BUCKETS] = 1;
  return make(NAME, size);
}

static struct token fraction(unsigned whole) {
  advance();
  while (is_digit(peek(0)))
    advance();
  if (peek(0) == 'e' || peek(0) == 'E') {
    advance();
    if (peek(0) == '-' || peek(0) == '+')
      advance();
    if (!is_digit(peek(0)))
      return make(ERROR, 2);
    while (is_digit(peek(0)))
      advance();
  }
  return make(REAL, whole);
}

static struct token number(void) {
  int base = 10;
  unsigned value = 0;
  if (peek(0) == '0' && peek(1) == 'x') {
    base = 16;
    position += 2;
  }
  while (digit_value(peek(0)) < base) {
    int digit = digit_value(advance());
    if (value < 1000000)
      value = value * base + digit;
  }
  if (base == 10 && peek(0) == '.' && is_digit(peek(1)))
    return fraction(value);
  if (value > 65535)
    return make(ERROR, 3);
  return make(INTEGER, value);
}

static int escape(int c) {
  switch (c) {
  case 'n':
    return 10;
  case 't':
    return 9;
  case '0':
    return 0;
  case '"':
  case '\\':
    return c;
  default:
    return -1;
  }
}

static struct token string(void) {
  unsigned sum = 0;
  advance();
  for (;;) {
    int c = advance();
    if (c < 0 || c == '\n')
      return make(ERROR, 4);
    if (c == '"')
      return make(STRING, sum / 16);
    if (c == '\\')
      c = escape(advance());
    if (c < 0)
      return make(ERROR, 5);
    sum += c;
  }
}

static struct token bracket(int c) {
  if (c == '(' || c == '[' || c == '{') {
    if (depth >= DEEPEST)
      return make(ERROR, 6);
    open_brackets[depth++] = c == '(' ? ')' : c + 2;
    return make(BRACKET, depth);
  }
  if (depth == 0 || open_brackets[depth - 1] != c)
    return make(ERROR, 7);
  return make(BRACKET, depth--);
}

static struct token punctuation(void) {
  int c = advance();
  if (c != 0 && strchr("()[]{}", c))
    return bracket(c);
  for (int index = 0; pairs[index]; index += 2)
    if (pairs[index] == c && pairs[index + 1] == peek(0))
      return make(OPERATOR, c * 256 + advance());
  if (c != 0 && strchr("+-*/%=<>!&|,;.", c))
    return make(OPERATOR, c);
  return make(ERROR, 8);
}

static struct token next_token(void) {
  if (!skip_blanks())
    return make(ERROR, 9);
  int c = peek(0);
  if (c < 0)
    return make(END, 0);
  if (is_letter(c))
    return word();
  if (is_digit(c))
    return number();
  return c == '"' ? string() : punctuation();
}

static int vocabulary(void) {
  int count = 0;
  for (int bucket = 0; bucket < BUCKETS; bucket++)
    count += seen_names[bucket];
  return count;
}

int main(int argc, char **argv) {
  int verbose = argc > 1 && strcmp(argv[1], "-v") == 0;
  length = fread(source, 1, LONGEST_SOURCE, stdin);
  for (struct token token = next_token(); token.kind != END; token = next_token()) {
    errors += token.kind == ERROR;
    if (verbose)
      printf("%d: %s %u\n", token.line, kind_names[token.kind], token.value);
    else
      puts(kind_names[token.kind]);
  }
  puts(vocabulary() > 3 ? "many names" : "few names");
  return errors > 0 || depth > 0;
}
