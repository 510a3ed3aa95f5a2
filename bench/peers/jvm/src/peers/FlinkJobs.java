package peers;

import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.Collector;

/** The workloads as Flink jobs. Each gives one record for each match. */
final class FlinkJobs {
  private static final double FAST = 20;
  private static final double SLOW = 5;

  private FlinkJobs() {}

  static boolean needsEventTime(String job) {
    return job.equals("pairs") || job.equals("cep");
  }

  static DataStream<Event> build(String job, DataStream<Event> events) {
    return switch (job) {
      case "filter" -> events.filter(Layer::speedsInDistrict);
      case "rules" -> events.flatMap(FlinkJobs::speeding, FlinkSerializer.TYPE);
      case "fences" -> byVehicle(events).flatMap(new Fences(), FlinkSerializer.TYPE);
      case "sequence" -> fastOrSlow(events).flatMap(new Sequence(), FlinkSerializer.TYPE);
      case "cep" -> sequenceAsPattern(fastOrSlow(events));
      case "pairs" -> FlinkPairs.find(events);
      default -> throw new IllegalArgumentException("no job is named " + job);
    };
  }

  private static DataStream<Event> byVehicle(DataStream<Event> events) {
    return events.keyBy(event -> event.id, Types.INT);
  }

  private static DataStream<Event> fastOrSlow(DataStream<Event> events) {
    return byVehicle(events.filter(event -> event.speed > FAST || event.speed < SLOW));
  }

  private static void speeding(Event event, Collector<Event> out) {
    for (int left = Layer.speedsIn(event).length; left > 0; left--) {
      out.collect(event);
    }
  }

  private static DataStream<Event> sequenceAsPattern(DataStream<Event> events) {
    Pattern<Event, Event> stop =
        Pattern.<Event>begin("fast")
            .where(SimpleCondition.of(event -> event.speed > FAST))
            .next("slow")
            .where(SimpleCondition.of(event -> event.speed < SLOW))
            .within(Duration.ofMillis(10_001));
    return CEP.pattern(events, stop).select(steps -> steps.get("slow").get(0), events.getType());
  }

  private static final class Fences extends RichFlatMapFunction<Event, Event> {
    private static final long serialVersionUID = 1;
    private transient ValueState<int[]> zones;

    @Override
    public void open(OpenContext context) {
      zones = getRuntimeContext().getState(new ValueStateDescriptor<>("zones", int[].class));
    }

    @Override
    public void flatMap(Event event, Collector<Event> out) throws IOException {
      int[] before = zones.value();
      int[] now = Layer.around(event);
      if (Arrays.equals(before, now)) {
        return;
      }
      zones.update(now);
      for (int left = before == null ? 0 : Layer.crossed(before, now).length; left > 0; left--) {
        out.collect(event);
      }
    }
  }

  private static final class Sequence extends RichFlatMapFunction<Event, Event> {
    private static final long serialVersionUID = 1;
    private transient ValueState<Long> lastFast;

    @Override
    public void open(OpenContext context) {
      lastFast = getRuntimeContext().getState(new ValueStateDescriptor<>("fast", Types.LONG));
    }

    @Override
    public void flatMap(Event event, Collector<Event> out) throws IOException {
      if (event.speed > FAST) {
        lastFast.update(event.time);
        return;
      }
      Long fast = lastFast.value();
      if (fast != null) {
        lastFast.clear();
        if (event.time - fast <= 10) {
          out.collect(event);
        }
      }
    }
  }
}
