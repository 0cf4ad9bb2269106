// Sums the areas of shapes, through virtual calls and a template.
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
  virtual std::string name() const { return "shape"; }
};

struct Square : Shape {
  double side;
  explicit Square(double side) : side(side) {}
  double area() const override { return side * side; }
  std::string name() const override { return "square"; }
};

struct Circle : Shape {
  double radius;
  explicit Circle(double radius) : radius(radius) {}
  double area() const override { return 3.14 * radius * radius; }
};

template <typename Number> __attribute__((noinline)) Number clamp(Number value) {
  return value > 100 ? 100 : value;
}

int main(int count, char **) {
  std::vector<std::unique_ptr<Shape>> shapes;
  for (int size = 0; size < clamp(count * 3); size++) {
    if (size % 2) shapes.push_back(std::make_unique<Square>(size));
    else shapes.push_back(std::make_unique<Circle>(size));
  }
  for (auto &shape : shapes) std::printf("%s %f\n", shape->name().c_str(), clamp(shape->area()));
}
