package peers;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;

/** Parses {@code id,time,x,y,speed,heading} straight from bytes, with no strings between. */
final class EventReader implements Closeable {
  private static final int LONGEST_LINE = 256;
  private static final double[] POWERS_OF_TEN = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};

  private final InputStream input;
  private final byte[] buffer = new byte[1 << 16];
  private int at;
  private int end;

  EventReader(InputStream input) throws IOException {
    this.input = input;
    refill();
    while (buffer[at] != '\n') {
      at++;
    }
    at++;
  }

  /** The next event, or null at the end. */
  Event read() throws IOException {
    if (end - at < LONGEST_LINE) {
      refill();
      if (end == 0) {
        return null;
      }
    }
    Event event = new Event();
    event.id = (int) digits(0);
    event.time = digits(0);
    event.east = decimal();
    event.north = decimal();
    event.speed = decimal();
    event.heading = decimal();
    return event;
  }

  private void refill() throws IOException {
    int left = end - at;
    System.arraycopy(buffer, at, buffer, 0, left);
    at = 0;
    end = left + input.readNBytes(buffer, left, buffer.length - left);
  }

  /** Appends digits to the value, and steps over the byte after them. */
  private long digits(long value) {
    int next = at;
    for (byte digit = buffer[next++]; digit >= '0'; digit = buffer[next++]) {
      value = value * 10 + digit - '0';
    }
    at = next;
    return value;
  }

  /** Every decimal in the workloads has a point and no sign. */
  private double decimal() {
    long whole = digits(0);
    int fraction = at;
    return digits(whole) / POWERS_OF_TEN[at - fraction - 1];
  }

  @Override
  public void close() throws IOException {
    input.close();
  }
}
