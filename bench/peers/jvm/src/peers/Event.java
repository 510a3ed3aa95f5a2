package peers;

/** One report of one vehicle, in seconds, metres, metres a second and degrees. */
public final class Event {
  public int id;
  public long time;
  public double east;
  public double north;
  public double speed;
  public double heading;

  /** The square that this copy is sent to, in a search for pairs. */
  public int tile;

  Event copyTo(int newTile) {
    Event copy = new Event();
    copy.id = id;
    copy.time = time;
    copy.east = east;
    copy.north = north;
    copy.speed = speed;
    copy.heading = heading;
    copy.tile = newTile;
    return copy;
  }
}
