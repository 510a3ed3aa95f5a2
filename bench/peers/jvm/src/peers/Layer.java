package peers;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** The workload's zones under a 50 m grid. They are loaded once, and all threads share them. */
public final class Layer {
  private static final double CELL_METRES = 50;
  private static final int[] NO_INDEXES = {};
  private static final Zone[] NO_ZONES = {};

  private static Zone[] zones;
  private static double lowestLimit;
  private static int side;
  private static int[][] cells;

  private Layer() {}

  static void load(Path file) throws IOException {
    zones = Files.readAllLines(file).stream().map(Zone::new).toArray(Zone[]::new);
    lowestLimit = Arrays.stream(zones).mapToDouble(zone -> zone.limit).min().orElseThrow();
    for (Zone zone : zones) {
      side = Math.max(side, cell(Math.max(zone.east, zone.north)) + 1);
    }
    cells = new int[side * side][];
    Arrays.fill(cells, NO_INDEXES);
    for (int index = 0; index < zones.length; index++) {
      Zone zone = zones[index];
      for (int row = cell(zone.south); row <= cell(zone.north); row++) {
        for (int col = cell(zone.west); col <= cell(zone.east); col++) {
          cells[row * side + col] = with(cells[row * side + col], index);
        }
      }
    }
  }

  /** Whether the vehicle is speeding in the first zone. */
  public static boolean speedsInDistrict(Event event) {
    return event.speed > zones[0].limit && zones[0].contains(event.east, event.north);
  }

  /** The zones in which the vehicle is speeding. */
  public static Zone[] speedsIn(Event event) {
    Zone[] found = NO_ZONES;
    if (event.speed > lowestLimit) {
      for (int index : near(event)) {
        Zone zone = zones[index];
        if (event.speed > zone.limit && zone.contains(event.east, event.north)) {
          found = with(found, zone);
        }
      }
    }
    return found;
  }

  /** The indexes of the zones that hold the vehicle, in ascending order. */
  public static int[] around(Event event) {
    int[] found = NO_INDEXES;
    for (int index : near(event)) {
      if (zones[index].contains(event.east, event.north)) {
        found = with(found, index);
      }
    }
    return found;
  }

  /** The zones entered or left between two results of {@link #around}. */
  public static Zone[] crossed(int[] before, int[] now) {
    return withMissing(withMissing(NO_ZONES, before, now), now, before);
  }

  private static Zone[] withMissing(Zone[] found, int[] indexes, int[] from) {
    for (int index : indexes) {
      if (Arrays.binarySearch(from, index) < 0) {
        found = with(found, zones[index]);
      }
    }
    return found;
  }

  private static int[] near(Event event) {
    int col = cell(event.east);
    int row = cell(event.north);
    return col < side && row < side ? cells[row * side + col] : NO_INDEXES;
  }

  private static int cell(double metres) {
    return (int) (metres * (1 / CELL_METRES));
  }

  private static int[] with(int[] list, int last) {
    int[] longer = Arrays.copyOf(list, list.length + 1);
    longer[list.length] = last;
    return longer;
  }

  private static Zone[] with(Zone[] list, Zone last) {
    Zone[] longer = Arrays.copyOf(list, list.length + 1);
    longer[list.length] = last;
    return longer;
  }
}
