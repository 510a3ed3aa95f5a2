package peers;

import java.util.Arrays;

/** A polygon with a speed limit, tested by its box and then by ray casting. */
public final class Zone {
  final double limit;
  final double west;
  final double east;
  final double south;
  final double north;
  private final double[] xs;
  private final double[] ys;

  /** The line has the limit, and then the {@code x y} of each point of the closed ring. */
  Zone(String line) {
    double[] numbers = Arrays.stream(line.split(" ")).mapToDouble(Double::parseDouble).toArray();
    limit = numbers[0];
    xs = new double[numbers.length / 2];
    ys = new double[numbers.length / 2];
    Arrays.setAll(xs, i -> numbers[1 + 2 * i]);
    Arrays.setAll(ys, i -> numbers[2 + 2 * i]);
    west = Arrays.stream(xs).min().orElseThrow();
    east = Arrays.stream(xs).max().orElseThrow();
    south = Arrays.stream(ys).min().orElseThrow();
    north = Arrays.stream(ys).max().orElseThrow();
  }

  boolean contains(double x, double y) {
    if (x < west || x > east || y < south || y > north) {
      return false;
    }
    boolean inside = false;
    for (int i = 1; i < xs.length; i++) {
      if ((ys[i - 1] > y) != (ys[i] > y)) {
        inside ^= x < xs[i] + (y - ys[i]) / (ys[i - 1] - ys[i]) * (xs[i - 1] - xs[i]);
      }
    }
    return inside;
  }
}
