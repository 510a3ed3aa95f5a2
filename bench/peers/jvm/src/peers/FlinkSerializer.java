package peers;

import java.io.IOException;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.TypeSerializerSingleton;
import org.apache.flink.api.java.typeutils.GenericTypeInfo;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** Sends an event between tasks in 40 bytes, without the heading, which no Flink job reads. */
final class FlinkSerializer extends TypeSerializerSingleton<Event> {
  private static final long serialVersionUID = 1;

  static final TypeInformation<Event> TYPE =
      new GenericTypeInfo<>(Event.class) {
        private static final long serialVersionUID = 1;

        @Override
        public TypeSerializer<Event> createSerializer(SerializerConfig config) {
          return new FlinkSerializer();
        }
      };

  @Override
  public void serialize(Event event, DataOutputView out) throws IOException {
    out.writeLong((long) event.id << 32 | event.tile);
    out.writeLong(event.time);
    out.writeDouble(event.east);
    out.writeDouble(event.north);
    out.writeDouble(event.speed);
  }

  @Override
  public Event deserialize(DataInputView in) throws IOException {
    return deserialize(new Event(), in);
  }

  @Override
  public Event deserialize(Event event, DataInputView in) throws IOException {
    long keys = in.readLong();
    event.id = (int) (keys >> 32);
    event.tile = (int) keys;
    event.time = in.readLong();
    event.east = in.readDouble();
    event.north = in.readDouble();
    event.speed = in.readDouble();
    return event;
  }

  @Override
  public int getLength() {
    return 40;
  }

  @Override
  public boolean isImmutableType() {
    return false;
  }

  @Override
  public Event createInstance() {
    return new Event();
  }

  @Override
  public Event copy(Event event) {
    return event.copyTo(event.tile);
  }

  @Override
  public Event copy(Event event, Event reuse) {
    return copy(event);
  }

  @Override
  public void copy(DataInputView in, DataOutputView out) throws IOException {
    out.write(in, getLength());
  }

  @Override
  public TypeSerializerSnapshot<Event> snapshotConfiguration() {
    return new Snapshot();
  }

  /** The format has one version. */
  public static final class Snapshot extends SimpleTypeSerializerSnapshot<Event> {
    public Snapshot() {
      super(FlinkSerializer::new);
    }
  }
}
