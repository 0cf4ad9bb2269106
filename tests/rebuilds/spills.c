struct pair {
  int left, right;
};

static int weigh(const struct pair *pair) { return pair->left * 2 + pair->right; }

int main(void) {
  int first = 1;
  int second = 2;
  struct pair pair;
  pair.left = 3;
  pair.right = 4;
  return weigh(&pair);
}
