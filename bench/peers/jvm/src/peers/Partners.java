package peers;

/** The geometry of two vehicles. */
public final class Partners {
  private static final double HALF_LENGTH = 2.25;
  private static final double HALF_WIDTH = 0.9;

  private Partners() {}

  /** Whether their points are less than the reach apart. */
  public static boolean within(Event a, Event b, double reach) {
    double dx = b.east - a.east;
    double dy = b.north - a.north;
    return dx * dx + dy * dy < reach * reach;
  }

  /** The number of the square that holds the vehicle. Squares are twice the reach across. */
  public static int home(Event event, double reach) {
    return tile(event.east, event.north, 2 * reach);
  }

  /** A copy of the event for each square that may hold a partner. */
  public static Event[] probes(Event event, double reach) {
    int first = tile(event.east - reach, event.north - reach, 2 * reach);
    return new Event[] {
      event.copyTo(first),
      event.copyTo(first + 1),
      event.copyTo(first + (1 << 16)),
      event.copyTo(first + (1 << 16) + 1),
    };
  }

  static int tile(double x, double y, double size) {
    return ((int) (y / size + 1) << 16) + (int) (x / size + 1);
  }

  /** Seconds until the footprints touch, which is when they overlap along all four of the sides. */
  public static double timeToCollision(Event a, Event b) {
    double ax = Math.sin(Math.toRadians(a.heading));
    double ay = Math.cos(Math.toRadians(a.heading));
    double bx = Math.sin(Math.toRadians(b.heading));
    double by = Math.cos(Math.toRadians(b.heading));
    double cos = Math.abs(ax * bx + ay * by);
    double sin = Math.abs(ax * by - ay * bx);
    double along = HALF_LENGTH * (1 + cos) + HALF_WIDTH * sin;
    double across = HALF_WIDTH * (1 + cos) + HALF_LENGTH * sin;
    double[][] axes = {{ax, ay, along}, {ay, -ax, across}, {bx, by, along}, {by, -bx, across}};
    double first = 0;
    double last = Double.POSITIVE_INFINITY;
    for (double[] axis : axes) {
      double gap = (a.east - b.east) * axis[0] + (a.north - b.north) * axis[1];
      double rate =
          (b.speed * bx - a.speed * ax) * axis[0] + (b.speed * by - a.speed * ay) * axis[1];
      double one = (gap - axis[2]) / rate;
      double other = (gap + axis[2]) / rate;
      first = Math.max(first, Math.min(one, other));
      last = Math.min(last, Math.max(one, other));
    }
    return first <= last ? first : Double.POSITIVE_INFINITY;
  }
}
