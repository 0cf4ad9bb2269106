// Quotes the postage for a parcel, in cents.

static int weight_fee(int grams) {
  if (grams > 2000)
    return 900;
  return 400;
}

static int distance_fee(int km) {
  int metres = km * 1000;
  int detour = metres / 50;
  int route = metres + detour;
  int zones = route / 100000;
  return zones * 150;
}

static int discount(int price, int is_member) {
  if (!is_member)
    return 0;
  return price * 10 / 100;
}

__attribute__((export_name("quote"))) int quote(int grams, int km, int is_member) {
  int price = weight_fee(grams) + distance_fee(km);
  return price - discount(price, is_member);
}
