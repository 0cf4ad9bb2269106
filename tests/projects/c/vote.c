#include <stdio.h>

static int may_vote(int age) {
  return age > 18;
}

int main(void) {
  int age;
  if (scanf("%d", &age) != 1) return 1;
  puts(may_vote(age) ? "yes" : "no");
}
