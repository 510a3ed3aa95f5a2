package peers;

import java.io.IOException;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.reader.SimpleStreamFormat;
import org.apache.flink.core.fs.FSDataInputStream;

/** Feeds Flink from the byte-level reader. */
final class FlinkInput extends SimpleStreamFormat<Event> {
  private static final long serialVersionUID = 1;

  /** A watermark as each second begins, so that little waits in state. */
  static WatermarkStrategy<Event> eachSecond() {
    return WatermarkStrategy.<Event>forGenerator(context -> new Seconds())
        .withTimestampAssigner((event, unused) -> event.time * 1000);
  }

  @Override
  public Reader<Event> createReader(Configuration config, FSDataInputStream stream)
      throws IOException {
    FlinkTally.fileOpened();
    EventReader events = new EventReader(stream);
    return new Reader<>() {
      @Override
      public Event read() throws IOException {
        return events.read();
      }

      @Override
      public void close() throws IOException {
        events.close();
      }
    };
  }

  @Override
  public TypeInformation<Event> getProducedType() {
    return FlinkSerializer.TYPE;
  }

  private static final class Seconds implements WatermarkGenerator<Event> {
    private long latest;

    @Override
    public void onEvent(Event event, long timestamp, WatermarkOutput output) {
      if (timestamp > latest) {
        latest = timestamp;
        output.emitWatermark(new Watermark(timestamp - 1));
      }
    }

    @Override
    public void onPeriodicEmit(WatermarkOutput output) {}
  }
}
