package peers;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/**
 * Counts a job's matches, and times it from the first file opened to the last sink's end. That
 * leaves out submitting and deploying it.
 */
final class FlinkTally<T> implements Sink<T> {
  private static final long serialVersionUID = 1;
  private static final AtomicLong START = new AtomicLong(Long.MAX_VALUE);
  private static final AtomicLong END = new AtomicLong(Long.MIN_VALUE);
  private static final AtomicLong MATCHES = new AtomicLong();

  static void fileOpened() {
    START.accumulateAndGet(System.nanoTime(), Math::min);
  }

  static Peer.Result take() {
    long nanoseconds = END.getAndSet(Long.MIN_VALUE) - START.getAndSet(Long.MAX_VALUE);
    return new Peer.Result(nanoseconds, MATCHES.getAndSet(0));
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    return new SinkWriter<>() {
      private long count;

      @Override
      public void write(T match, Context unused) {
        count++;
      }

      @Override
      public void flush(boolean endOfInput) {
        END.accumulateAndGet(System.nanoTime(), Math::max);
      }

      @Override
      public void close() {
        MATCHES.addAndGet(count);
      }
    };
  }
}
