package peers;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * Every two vehicles within 30 m, by tiles of 2 km and by seconds. A pair belongs to the tile that
 * holds the south-west corner of its box, so a tile needs a halo only to its north and east.
 */
final class FlinkPairs extends KeyedProcessFunction<Integer, Event, Event> {
  private static final long serialVersionUID = 1;
  private static final double REACH = 30.001;
  private static final double TILE_METRES = 2000;
  private static final int STRIPS = 128;

  private transient MapState<Long, List<Event>> waiting;

  static DataStream<Event> find(DataStream<Event> events) {
    return events
        .flatMap(FlinkPairs::sendToTiles, FlinkSerializer.TYPE)
        .keyBy(event -> event.tile, Types.INT)
        .process(new FlinkPairs(), FlinkSerializer.TYPE);
  }

  private static int tile(double x, double y) {
    return Partners.tile(x, y, TILE_METRES);
  }

  private static void sendToTiles(Event event, Collector<Event> out) {
    int home = tile(event.east, event.north);
    event.tile = home;
    out.collect(event);
    int corner = tile(event.east - REACH, event.north - REACH);
    if (corner != home) {
      out.collect(event.copyTo(corner));
      int west = tile(event.east - REACH, event.north);
      if (west != home && west != corner) {
        out.collect(event.copyTo(west));
        out.collect(event.copyTo(tile(event.east, event.north - REACH)));
      }
    }
  }

  @Override
  public void open(OpenContext context) {
    var seconds = new MapStateDescriptor<>("seconds", Types.LONG, Types.LIST(FlinkSerializer.TYPE));
    waiting = getRuntimeContext().getMapState(seconds);
  }

  @Override
  public void processElement(Event event, Context context, Collector<Event> out) throws Exception {
    Long instant = event.time * 1000;
    List<Event> events = waiting.get(instant);
    if (events == null) {
      events = new ArrayList<>(128);
      waiting.put(instant, events);
      context.timerService().registerEventTimeTimer(instant);
    }
    // Heap state hands out the list itself, so it need not be put back.
    events.add(event);
  }

  /** Chains the events in strips as wide as the reach. They run diagonally, across the streets. */
  @Override
  public void onTimer(long instant, OnTimerContext context, Collector<Event> out) throws Exception {
    List<Event> events = waiting.get(instant);
    waiting.remove(instant);
    int[] first = new int[STRIPS];
    int[] next = new int[events.size()];
    Arrays.fill(first, -1);
    for (int index = 0; index < next.length; index++) {
      Event a = events.get(index);
      int strip = (int) ((a.east + a.north) / (REACH * Math.sqrt(2)));
      for (int near = strip - 1; near <= strip + 1; near++) {
        for (int other = first[near & (STRIPS - 1)]; other >= 0; other = next[other]) {
          Event b = events.get(other);
          if (Partners.within(a, b, REACH)
              && tile(Math.min(a.east, b.east), Math.min(a.north, b.north)) == a.tile) {
            out.collect(a.id < b.id ? a : b);
          }
        }
      }
      next[index] = first[strip & (STRIPS - 1)];
      first[strip & (STRIPS - 1)] = index;
    }
  }
}
