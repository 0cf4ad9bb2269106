const char *words[] = {"one", "two", "three"};
int weights[] = {5, 8, 13};
int calls;

int letter(int word, int index) { return words[word][index]; }
int weight(int index) { return weights[index] + calls++; }
