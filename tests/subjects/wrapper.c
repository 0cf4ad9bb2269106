// Fills words into lines.
// Usage: wrapper WIDTH < TEXT
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char line[200];
static int length, width, lines, indent;

static void end_line(int is_last) {
  int slack = width - length - indent;
  if (length == 0)
    return;
  printf("%*s%.*s%s\n", indent, "", length, line, !is_last && slack > 8 ? " ~" : "");
  length = 0;
  lines++;
}

static int ends_sentence(void) {
  return length > 3 && strchr(".!?", line[length - 1]) && !isupper(line[length - 2]);
}

static void add(const char *word, int size) {
  int gap = length == 0 ? 0 : ends_sentence() ? 2 : 1;
  if (indent + length + gap + size > width) {
    const char *dash = memchr(word, '-', size);
    int head = dash ? dash - word + 1 : 0;
    if (head >= 3 && head < size && indent + length + gap + head <= width) {
      add(word, head);
      word += head;
      size -= head;
    }
    end_line(0);
    gap = 0;
  }
  memset(line + length, ' ', gap);
  memcpy(line + length + gap, word, size);
  length += gap + size;
}

int main(int count, char **arguments) {
  width = count > 1 ? atoi(arguments[1]) : 30;
  if (width < 10 || width > 100)
    return 2;
  char word[41];
  while (scanf("%40s", word) == 1) {
    if (strcmp(word, "*") == 0) {
      end_line(1);
      indent = width > 20 ? 4 : 2;
    } else {
      add(word, strlen(word));
    }
  }
  end_line(1);
  printf("%d %s\n", (lines + 5) / 6, "pages");
  return 0;
}
