// Flies a ball through air, and says where it lands.
// Usage: flight < THROW, where THROW is the speed, the angle in degrees, the height and the wind.
#include <math.h>
#include <stdio.h>

static const double gravity = 9.81, step = 0.05, drag = 0.004;

struct ball {
  double x, y, vx, vy;
};

static double density(double height) { return exp(-height / 8500); }

static void advance(struct ball *ball, double wind) {
  double through_air = ball->vx - wind;
  double speed = sqrt(through_air * through_air + ball->vy * ball->vy);
  double slowing = drag * density(ball->y) * speed;
  ball->vx -= slowing * through_air * step;
  ball->vy -= (gravity + slowing * ball->vy) * step;
  ball->x += ball->vx * step;
  ball->y += ball->vy * step;
}

static const char *verdict(double range, double top) {
  if (range < 0)
    return "blown back";
  if (top > 2 * range)
    return "lob";
  return range > 60 ? "long" : "short";
}

int main(void) {
  double speed, degrees, height, wind;
  if (scanf("%lf %lf %lf %lf", &speed, &degrees, &height, &wind) != 4 || speed > 90 || height > 500)
    return 2;
  double angle = degrees * 3.14159265 / 180;
  struct ball ball = {0, height, speed * cos(angle), speed * sin(angle)}, before = ball;
  double top = height;
  int steps = 0;
  while (ball.y >= 0 && steps < 400) {
    before = ball;
    advance(&ball, wind);
    if (ball.y > top)
      top = ball.y;
    steps++;
  }
  double share = before.y / (before.y - ball.y);
  double range = before.x + share * (ball.x - before.x);
  double energy = 0.145 * (ball.vx * ball.vx + ball.vy * ball.vy) / 2;
  printf("range %.1f m, top %.1f m\n", range, top);
  printf("%.1f s, %.0f J, %s\n", (steps - 1 + share) * step, energy, verdict(range, top));
  return 0;
}
